#include "sqlite/table.h"

/* Costly enough to be the outer loop wherever SQLite has the choice, yet not so costly that the
 * other tables' costs are lost in rounding. */
#define SCAN_ROWS 1000000
#define SCAN_COST 4e6
#define IMPOSSIBLE_COST 1e99

/* A module's own data is a blank table, which each knn_table_connect() copies. */
static knn_table *new_table(knn_connection *connection, const knn_table_function *function) {
  knn_table *table = sqlite3_malloc(sizeof *table);
  if (table)
    *table = (knn_table){.function = function, .connection = knn_connection_retain(connection)};
  return table;
}

static void free_table(void *table) {
  knn_connection_release(((knn_table *)table)->connection);
  sqlite3_free(table);
}

int knn_table_register(knn_connection *connection, const knn_table_function *function) {
  knn_table *blank = new_table(connection, function);
  if (!blank) return SQLITE_NOMEM;
  return sqlite3_create_module_v2(connection->db, function->name, &function->module, blank,
                                  free_table);
}

int knn_table_connect(sqlite3 *db, void *registration, int count, const char *const *arguments,
                      sqlite3_vtab **vtab, char **error) {
  (void)count, (void)arguments, (void)error;
  const knn_table *blank = registration;
  int code = sqlite3_declare_vtab(db, blank->function->schema);
  if (code == SQLITE_OK) code = sqlite3_vtab_config(db, SQLITE_VTAB_DIRECTONLY);
  if (code != SQLITE_OK) return code;
  *vtab = (sqlite3_vtab *)new_table(blank->connection, blank->function);
  return *vtab ? SQLITE_OK : SQLITE_NOMEM;
}

int knn_table_disconnect(sqlite3_vtab *vtab) {
  free_table(vtab);
  return SQLITE_OK;
}

int knn_table_plan(sqlite3_vtab *vtab, sqlite3_index_info *plan) {
  const knn_table_function *function = ((knn_table *)vtab)->function;
  int taken = 0;
  bool complete = true;
  for (int argument = 0; argument < function->arguments; argument++) {
    int usable = -1;
    bool offered = false;
    for (int i = 0; i < plan->nConstraint; i++) {
      const struct sqlite3_index_constraint *term = &plan->aConstraint[i];
      if (term->iColumn != function->columns + argument || term->op != SQLITE_INDEX_CONSTRAINT_EQ)
        continue;
      offered = true;
      if (term->usable) usable = i;
    }
    if (usable >= 0) {
      plan->aConstraintUsage[usable].argvIndex = ++taken;
      plan->aConstraintUsage[usable].omit = 1;
      plan->idxNum |= 1 << argument;
    } else if (offered) {
      return SQLITE_CONSTRAINT;
    } else if (argument < function->required) {
      /* Not yet an error: SQLite also plans the branches of an OR without their arguments. */
      complete = false;
    }
  }
  plan->estimatedRows = SCAN_ROWS;
  plan->estimatedCost = complete ? SCAN_COST : IMPOSSIBLE_COST;
  return SQLITE_OK;
}

/* A number that moves whenever a call to sqlite3_step() returns. */
static uint64_t current_moment(sqlite3 *db) {
  uint64_t steps = 0;
  for (sqlite3_stmt *each = sqlite3_next_stmt(db, NULL); each; each = sqlite3_next_stmt(db, each))
    steps += (uint32_t)sqlite3_stmt_status(each, SQLITE_STMTSTATUS_VM_STEP, 0);
  return steps;
}

/* Each time a correlated subquery runs, older versions of SQLite open a new cursor and at once
 * close the old one. That is the only time a cursor's work passes to another. */
int knn_cursor_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **opened) {
  knn_table *table = (knn_table *)vtab;
  knn_cursor *cursor = sqlite3_malloc64(table->function->cursor_size);
  if (!cursor) return SQLITE_NOMEM;
  memset(cursor, 0, table->function->cursor_size);
  if (table->cursors++) {
    table->heir = cursor;
    table->heir_moment = current_moment(table->connection->db);
  }
  *opened = &cursor->base;
  return SQLITE_OK;
}

static void forget(knn_cursor *cursor) {
  if (cursor->work) knn_cursor_table(cursor)->function->free_work(cursor->work);
  for (int i = 0; i < KNN_MAX_ARGUMENTS; i++) sqlite3_value_free(cursor->arguments[i]);
  *cursor = (knn_cursor){.base = cursor->base};
}

int knn_cursor_close(sqlite3_vtab_cursor *base) {
  knn_cursor *cursor = (knn_cursor *)base;
  knn_table *table = knn_cursor_table(cursor);
  knn_cursor *heir = table->heir;
  table->heir = NULL;
  table->cursors--;
  if (heir && heir != cursor && table->heir_moment == current_moment(table->connection->db))
    *heir = *cursor;
  else
    forget(cursor);
  sqlite3_free(cursor);
  return SQLITE_OK;
}

static bool is_identical(sqlite3_value *a, sqlite3_value *b) {
  if (!a || !b) return a == b;
  int type = sqlite3_value_type(a);
  if (type != sqlite3_value_type(b)) return false;
  if (type == SQLITE_NULL) return true;
  if (type == SQLITE_INTEGER) return sqlite3_value_int64(a) == sqlite3_value_int64(b);
  if (type == SQLITE_FLOAT) return sqlite3_value_double(a) == sqlite3_value_double(b);
  size_t size = (size_t)sqlite3_value_bytes(a);
  if (size != (size_t)sqlite3_value_bytes(b)) return false;
  const void *x = sqlite3_value_blob(a);
  const void *y = sqlite3_value_blob(b);
  return !size || (x && y && !memcmp(x, y, size));
}

int knn_cursor_bind(knn_cursor *cursor, int plan, sqlite3_value **values) {
  knn_table *table = knn_cursor_table(cursor);
  table->heir = NULL;
  sqlite3_value *arguments[KNN_MAX_ARGUMENTS];
  bool unchanged = true;
  for (int i = 0; i < KNN_MAX_ARGUMENTS; i++) {
    arguments[i] = plan >> i & 1 ? *values++ : NULL;
    if (!arguments[i] && i < table->function->required) {
      sqlite3_free(table->base.zErrMsg);
      table->base.zErrMsg = sqlite3_mprintf("%s: argument %d is missing; the call is %s",
                                            table->function->name, i + 1, table->function->usage);
      return SQLITE_ERROR;
    }
    unchanged = unchanged && is_identical(arguments[i], cursor->arguments[i]);
  }
  cursor->repeated = unchanged;
  if (unchanged) return SQLITE_OK;
  if (!table->function->keeps_work) forget(cursor);
  for (int i = 0; i < KNN_MAX_ARGUMENTS; i++) {
    sqlite3_value_free(cursor->arguments[i]);
    cursor->arguments[i] = sqlite3_value_dup(arguments[i]);
    if (arguments[i] && !cursor->arguments[i]) return SQLITE_NOMEM;
  }
  return SQLITE_OK;
}

void knn_cursor_echo(const knn_cursor *cursor, sqlite3_context *call, int column) {
  sqlite3_value *argument = cursor->arguments[column - knn_cursor_table(cursor)->function->columns];
  if (argument) sqlite3_result_value(call, argument);
}
