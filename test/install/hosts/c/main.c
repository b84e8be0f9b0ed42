/* usage: host DATABASE QUERY...; prints each query's value. knnjoin is linked in. */
#include <knnjoin.h>
#include <sqlite3.h>
#include <stdio.h>

static int print_row(void *unused, int count, char **values, char **names) {
  (void)unused, (void)count, (void)names;
  return puts(values[0]) < 0;
}

int main(int count, char **arguments) {
  sqlite3 *db;
  sqlite3_auto_extension((void (*)(void))sqlite3_knnjoin_init);
  int code = sqlite3_open(arguments[1], &db);
  for (int i = 2; code == SQLITE_OK && i < count; i++)
    code = sqlite3_exec(db, arguments[i], print_row, NULL, NULL);
  if (code != SQLITE_OK) fprintf(stderr, "%s\n", sqlite3_errmsg(db));
  sqlite3_close(db);
  return code;
}
