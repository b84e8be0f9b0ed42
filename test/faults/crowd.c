// crowd EXTENSION DATABASE WRITE READ...
//
// Runs each READ on a thread and a connection of its own, while another connection repeats WRITE.
// Every value that a READ gives must be 1. Prints how many there were.
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXTENSION = 1, DATABASE, WRITE, FIRST_READ, MOST_ARGUMENTS = 64 };

static char **arguments;
static pthread_barrier_t start;
static _Atomic int readers_left, values;

// SQLite is not instrumented, and reads the index of a WAL without a lock by design.
const char *__tsan_default_suppressions(void);  // NOLINT(*-reserved-identifier,cert-dcl*)
const char *__tsan_default_suppressions(void) { // NOLINT(*-reserved-identifier,cert-dcl*)
  return "called_from_lib:libsqlite3.so";
}

static void require_ok(sqlite3 *db, int code, const char *doing) {
  if (code == SQLITE_OK) return;
  printf("%s: %s\n", sqlite3_errmsg(db), doing);
  exit(1);
}

static int check_row(void *unused, int count, char **texts, char **names) {
  (void)unused;
  for (int i = 0; i < count; i++, values++)
    if (!texts[i] || strcmp(texts[i], "1") != 0) return printf("false: %s\n", names[i]);
  return 0;
}

static sqlite3 *connect_with_the_others(void) {
  sqlite3 *db;
  int code = sqlite3_open(arguments[DATABASE], &db);
  require_ok(db, code, "opening");
  sqlite3_busy_timeout(db, 600000);
  sqlite3_enable_load_extension(db, 1);
  pthread_barrier_wait(&start);
  require_ok(db, sqlite3_load_extension(db, arguments[EXTENSION], NULL, NULL), "loading");
  return db;
}

static void *read_once(void *sql) {
  sqlite3 *db = connect_with_the_others();
  require_ok(db, sqlite3_exec(db, sql, check_row, NULL, NULL), sql);
  sqlite3_close(db);
  readers_left--;
  return NULL;
}

int main(int count, char **given) {
  if (count <= FIRST_READ || count > MOST_ARGUMENTS) return 2;
  arguments = given;
  // Its lock would order the threads' work, and so hide races.
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  pthread_t threads[MOST_ARGUMENTS];
  readers_left = count - FIRST_READ;
  pthread_barrier_init(&start, NULL, count - WRITE);
  for (int i = FIRST_READ; i < count; i++)
    if (pthread_create(&threads[i], NULL, read_once, arguments[i])) abort();

  sqlite3 *db = connect_with_the_others();
  do {
    require_ok(db, sqlite3_exec(db, arguments[WRITE], NULL, NULL, NULL), arguments[WRITE]);
    sqlite3_sleep(20);
  } while (readers_left);
  for (int i = FIRST_READ; i < count; i++) pthread_join(threads[i], NULL);
  sqlite3_close(db);
  printf("%d\n", values);
  return 0;
}
