// sweep KIND every|sample|new DATABASE SQL
//
// Runs SQL on a copy of DATABASE, once undisturbed and then again for each chosen chance of a fault
// of KIND. A run must give the same rows, or else a start of them and the error that fits the
// fault. The same connection must then finish the script rightly, and close with nothing held.
// Prints the number of runs in which a fault struck, or what went wrong and where.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "inject.h"
#include "knnjoin.h"
#include "sites.h"

#define COPY "sweep.db"
#define MOST_ROWS ((size_t)1 << 22)
#define CHANGE_COUNTER_OFFSET 24

static fault_kind kind;
static const char *original, *script;
static const sqlite3_api_routines *routines;
static sqlite3 *db;

// The undisturbed run.
static bool surveying = true;
static uint64_t right_rows[MOST_ROWS];
static size_t right_count;

static struct {
  size_t target;
  bool lasting; // whether every later chance fails too
  _Atomic size_t chances;
  site where;
} fault;

typedef struct place {
  const char *sql;
  size_t rows;
} place;

static void require(bool condition, const char *complaint, const char *detail) {
  if (condition) return;
  printf("%s %s\n", complaint, detail ? detail : "");
  if (!surveying) {
    printf("after a %s fault at chance %zu:\n", fault.lasting ? "lasting" : "single", fault.target);
    site_print(&fault.where);
  }
  fflush(stdout);
  _Exit(1);
}

static bool is_due(void) {
  if (surveying) {
    sites_visit();
    return false;
  }
  size_t chance = fault.chances++;
  if (chance == fault.target) site_capture(&fault.where);
  bool due = chance == fault.target || (fault.lasting && chance > fault.target);
  if (!due || kind != FAULT_INTERRUPT || !fault.lasting) return due;
  sqlite3_interrupt(db); // the other way to stop a statement
  return false;
}

static bool struck(void) {
  return fault.chances > fault.target;
}

// Reads what it can without allocating, so that no fault lands here.
static uint64_t hash_row(sqlite3_stmt *statement) {
  uint64_t hash = 0;
  for (int i = 0; i < sqlite3_column_count(statement); i++) {
    int type = sqlite3_column_type(statement, i);
    bool number = type == SQLITE_INTEGER || type == SQLITE_FLOAT;
    double value = number ? sqlite3_column_double(statement, i) : 0;
    const uint8_t *bytes = number ? (void *)&value : sqlite3_column_blob(statement, i);
    int size = number ? (int)sizeof value : sqlite3_column_bytes(statement, i);
    hash = hash * 31 + (uint64_t)type;
    for (int j = 0; j < size; j++) hash = (hash ^ bytes[j]) * 0x100000001b3U;
  }
  return hash;
}

static uint32_t commit_count(void) {
  sqlite3_file *file;
  uint32_t count = 0;
  sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
  file->pMethods->xRead(file, &count, sizeof count, CHANGE_COUNTER_OFFSET);
  return count;
}

// Moves `at` past a statement that succeeds, or that commits before a progress handler objects.
static int run_statement(place *at) {
  place next = *at;
  uint32_t commits = commit_count();
  sqlite3_stmt *statement;
  int code = sqlite3_prepare_v2(db, at->sql, -1, &statement, &next.sql);
  while (statement && (code = sqlite3_step(statement)) == SQLITE_ROW) {
    uint64_t hash = hash_row(statement);
    require(next.rows < MOST_ROWS, "too many rows from", at->sql);
    if (surveying) right_rows[next.rows] = hash;
    require(right_rows[next.rows++] == hash, "a wrong row from", sqlite3_sql(statement));
  }
  sqlite3_finalize(statement);
  require(!inject_running_threads(), "a worker outlived", at->sql);
  if (code == SQLITE_DONE) code = SQLITE_OK;
  if (code == SQLITE_OK || commit_count() != commits) *at = next;
  return code;
}

// After a failure, `at` is where to try again: at BEGIN, if the transaction was rolled back.
static int run_script(place *at) {
  place outside = *at;
  uint32_t commits = 0;
  int code = SQLITE_OK;
  while (*at->sql && code == SQLITE_OK) {
    if (sqlite3_get_autocommit(db)) outside = *at;
    commits = commit_count();
    code = run_statement(at);
  }
  if (code != SQLITE_OK && sqlite3_get_autocommit(db) && commit_count() == commits) *at = outside;
  return code;
}

static bool error_fits(int code, const char *message) {
  switch (kind) {
  case FAULT_MEMORY:
  case FAULT_SQLITE: return code == SQLITE_NOMEM;
  case FAULT_INTERRUPT: // ALTER TABLE rewords whatever stops its check of the schema
    return code == SQLITE_INTERRUPT || !sqlite3_strglob("error in *: interrupted", message);
  case FAULT_DISK:
    return code == (inject_disk_code() & 0xff) && strstr(message, "a temporary file") &&
           strstr(message, sqlite3_errstr(code));
  default: return false;
  }
}

static void copy_database(void) {
  static char bytes[1 << 16];
  remove(COPY); // truncating it would make some file systems flush
  FILE *from = fopen(original, "rb");
  FILE *to = fopen(COPY, "wb");
  require(from && to, "cannot copy", original);
  for (size_t size; (size = fread(bytes, 1, sizeof bytes, from));) fwrite(bytes, 1, size, to);
  fclose(from);
  fclose(to);
}

// An empty script makes loading the extension the thing to disturb.
static int load(void) {
  char *message = NULL;
  int code = sqlite3_knnjoin_init(db, &message, routines);
  sqlite3_free(message);
  return code;
}

static int compare_bytes(void *unused, int a_size, const void *a, int b_size, const void *b) {
  (void)unused;
  int order = memcmp(a, b, (size_t)(a_size < b_size ? a_size : b_size));
  return order ? order : a_size - b_size;
}

static void run_once(void) {
  fault.chances = 0;
  require(sqlite3_open(COPY, &db) == SQLITE_OK && (!*script || load() == SQLITE_OK) &&
              sqlite3_exec(db, "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY", NULL, NULL,
                           NULL) == SQLITE_OK,
          "cannot open", COPY);
  sqlite3_create_collation(db, "bytes", SQLITE_UTF8, NULL, compare_bytes);
  uint32_t commits = commit_count();
  place at = {script, 0};
  inject_arm(db, kind, is_due);
  int code = *script ? run_script(&at) : load();
  inject_arm(db, FAULT_NONE, NULL);
  if (code != SQLITE_OK) {
    require(struck() && error_fits(code, sqlite3_errmsg(db)),
            "the wrong error:", sqlite3_errmsg(db));
    code = *script ? run_script(&at) : load();
    require(code == SQLITE_OK, "the connection is unusable:", sqlite3_errmsg(db));
  } else {
    // SQLite itself forgets sqlite3_interrupt() when a statement ends.
    require(kind != FAULT_INTERRUPT || fault.lasting || !struck(), "an interrupt was lost", NULL);
  }
  if (surveying) right_count = at.rows;
  require(at.rows == right_count, "the wrong number of rows", NULL);
  bool changed = commit_count() != commits;
  require(sqlite3_close(db) == SQLITE_OK, "cannot close:", "a statement is still open");
  require(!inject_leak(), "leaked", inject_leak());
  if (changed) copy_database();
}

static int note_routines(sqlite3 *connection, char **error, const sqlite3_api_routines *api) {
  (void)connection, (void)error;
  routines = api;
  return SQLITE_OK;
}

int main(int count, char **arguments) {
  static const char *const kinds[FAULT_KINDS] = {"",       "memory", "sqlite",
                                                 "thread", "disk",   "interrupt"};
  require(count == 5, "usage:", "sweep KIND every|sample|new DATABASE SQL");
  while (kind < FAULT_KINDS && strcmp(arguments[1], kinds[kind]) != 0) kind++;
  bool every = strcmp(arguments[2], "every") == 0;
  bool only_new = strcmp(arguments[2], "new") == 0;
  original = arguments[3];
  script = arguments[4];

  inject_install();
  sqlite3_auto_extension((void (*)(void))note_routines);
  sqlite3_open(":memory:", &db);
  sqlite3_close(db);
  sqlite3_reset_auto_extension();
  copy_database();
  run_once();
  surveying = false;

  size_t runs = 0;
  for (fault.target = 0; fault.target < sites_chances(); fault.target++) {
    bool is_new = sites_is_new(fault.target, "sweep.sites");
    if (only_new ? !is_new : !every && !sites_is_sample(fault.target)) continue;
    for (int lasting = 0; lasting <= !only_new; lasting++) {
      fault.lasting = lasting;
      run_once();
      runs += struck();
    }
  }
  printf("%zu\n", runs);
  return 0;
}
