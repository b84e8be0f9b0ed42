/* What every table-valued function shares: its declaration, its arguments as hidden columns, and
 * work that lasts for one run of a statement. */
#ifndef KNN_SQLITE_TABLE_H
#define KNN_SQLITE_TABLE_H

#include "sqlite/job.h"

/* The low bits of a plan's idxNum say which arguments it has. The rest are the function's own. */
#define KNN_MAX_ARGUMENTS 5

typedef struct knn_table_function {
  const char *name;
  const char *usage;  /* such as "knn_read(path [, options])" */
  const char *schema; /* CREATE TABLE x(...): the columns, then the arguments as HIDDEN ones */
  int columns, arguments, required;
  size_t cursor_size; /* of a struct that begins with a knn_cursor; it starts all zero */
  void (*free_work)(void *work);
  bool keeps_work; /* even when the arguments change */
  sqlite3_module module;
} knn_table_function;

/* Begins a function's sqlite3_module. */
#define KNN_TABLE_METHODS                                                                          \
  .xConnect = knn_table_connect, .xDisconnect = knn_table_disconnect, .xOpen = knn_cursor_open,    \
  .xClose = knn_cursor_close

typedef struct knn_cursor {
  sqlite3_vtab_cursor base;
  sqlite3_value *arguments[KNN_MAX_ARGUMENTS]; /* NULL where absent */
  /* Whatever the function made from these arguments. It is kept while one run of one statement
   * repeats them, even if SQLite reopens the cursor. Keep everything that needs freeing here. */
  void *work;
  bool repeated; /* the latest xFilter had the arguments of the one before */
} knn_cursor;

typedef struct knn_table {
  sqlite3_vtab base;
  const knn_table_function *function;
  knn_connection *connection;
  int cursors;
  knn_cursor *heir; /* the cursor just opened, which may be replacing another */
  uint64_t heir_moment;
} knn_table;

static inline knn_table *knn_cursor_table(const knn_cursor *cursor) {
  return (knn_table *)cursor->base.pVtab;
}

/* Registers it for top-level SQL and TEMP views only. Returns a SQLite result code. */
int knn_table_register(knn_connection *connection, const knn_table_function *function);

/* An xBestIndex, or the start of one: claims the arguments as the first of xFilter's values. */
int knn_table_plan(sqlite3_vtab *vtab, sqlite3_index_info *plan);

/* How many of xFilter's values are arguments. */
static inline int knn_plan_arguments(int plan) {
  return __builtin_popcount((unsigned)plan & ((1U << KNN_MAX_ARGUMENTS) - 1));
}

/* The start of an xFilter: keeps the arguments, and frees `work` if they have changed. Returns a
 * SQLite result code, an error if one that is required is missing. */
int knn_cursor_bind(knn_cursor *cursor, int plan, sqlite3_value **values);

/* xColumn for a hidden column. */
void knn_cursor_echo(const knn_cursor *cursor, sqlite3_context *call, int column);

/* The result code of a cursor's method, with the job's error as the table's. */
static inline int knn_cursor_result(const knn_cursor *cursor, const knn_job *job) {
  return knn_ok(&job->ctx) ? SQLITE_OK : knn_job_result(job, &cursor->base.pVtab->zErrMsg);
}

int knn_table_connect(sqlite3 *db, void *registration, int count, const char *const *arguments,
                      sqlite3_vtab **vtab, char **error);
int knn_table_disconnect(sqlite3_vtab *vtab);
int knn_cursor_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **opened);
int knn_cursor_close(sqlite3_vtab_cursor *base);

#endif
