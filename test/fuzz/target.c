#include "target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "knnjoin.h"

// A query source may be endless, or ask for huge values. Those are SQLite's to limit.
#define STEPS_PER_CHECK 1000
#define MOST_CHECKS 100
#define LONGEST_VALUE (1 << 20)

static int checks;

void require(bool condition, const char *complaint) {
  if (condition) return;
  puts(complaint);
  fflush(stdout);
  abort();
}

static int has_run_long(void *unused) {
  (void)unused;
  return ++checks > MOST_CHECKS;
}

sqlite3 *open_database(const char *sql) {
  sqlite3 *db;
  sqlite3_auto_extension((void (*)(void))sqlite3_knnjoin_init);
  require(sqlite3_open(":memory:", &db) == SQLITE_OK, "no database");
  int code = sqlite3_exec(db, sql, NULL, NULL, NULL);
  require(code == SQLITE_OK, sqlite3_errmsg(db));
  sqlite3_limit(db, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
  sqlite3_progress_handler(db, STEPS_PER_CHECK, has_run_long, NULL);
  checks = 0;
  return db;
}

int run(sqlite3 *db, const char *sql, const void *text, size_t size) {
  sqlite3_stmt *statement;
  checks = 0;
  int code = sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
  if (code == SQLITE_OK) {
    sqlite3_bind_text(statement, 1, text, (int)size, SQLITE_STATIC);
    do code = sqlite3_step(statement);
    while (code == SQLITE_ROW);
  }
  sqlite3_finalize(statement);
  checks = 0;
  return code;
}

bool attempt(sqlite3 *db, const char *sql, const void *text, size_t size) {
  int code = run(db, sql, text, size);
  const char *message = sqlite3_errmsg(db);
  require(code == SQLITE_DONE || !strncmp(message, "knn_", 4) || !strncmp(message, "npsim_knn", 9),
          message);
  return code == SQLITE_DONE;
}
