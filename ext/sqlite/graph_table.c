#include "sqlite/graph_table.h"

#include "sqlite/graph_check.h"
#include "sqlite/graph_current.h"
#include "sqlite/graph_cursor.h"
#include "sqlite/graph_save.h"
#include "sqlite/graph_shadow.h"
#include "sqlite/graph_triggers.h"
#include "sqlite/walk.h"
#include "sqlite/words.h"

enum { SCHEMA_ARGUMENT = 1, NAME_ARGUMENT, SOURCE_ARGUMENT };

typedef bool graph_action(knn_job *job, knn_graph *graph);

static int end_graph_job(knn_job *job, char **message) {
  int code = knn_job_result(job, message);
  knn_job_end(job);
  return code;
}

static int graph_disconnect(sqlite3_vtab *vtab) {
  knn_graph *graph = (knn_graph *)vtab;
  knn_graph_forget(graph);
  sqlite3_finalize(graph->schema_probe);
  if (graph->connection->planned_graph == graph) graph->connection->planned_graph = NULL;
  char *texts[] = {graph->schema,       graph->name,        graph->declared_source,
                   graph->options,      graph->source_text, graph->state.table,
                   graph->state.vector, graph->state.group, graph->state.guard};
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) sqlite3_free(texts[i]);
  sqlite3_free(vtab->zErrMsg); /* SQLite never collects that of xDestroy */
  knn_connection_release(graph->connection);
  sqlite3_free(graph);
  return SQLITE_OK;
}

/* As in FTS5, commands go to a hidden column that has the table's name. */
static bool check_graph_name(knn_job *job, const char *name) {
  static const char *const columns[KNN_PAIR_COLUMNS] = {"r_id", "s_id", "rank", "distance"};
  return knn_word_find(name, strlen(name), columns, KNN_PAIR_COLUMNS) < 0 ||
         knn_refuse(job, "a graph cannot be named %s, as one of its columns is", name);
}

static bool declare_graph(knn_job *job, const char *name) {
  sqlite3 *db = job->connection->db;
  char *sql = knn_job_allocated(
      job, sqlite3_mprintf("CREATE TABLE x(r_id, s_id, rank INTEGER, distance REAL, \"%w\" HIDDEN)",
                           name));
  int code = sql ? sqlite3_declare_vtab(db, sql) : SQLITE_NOMEM;
  sqlite3_free(sql);
  if (code == SQLITE_OK) code = sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
  return code == SQLITE_OK || knn_job_sql_failed(job, code);
}

/* They are only kept here. A graph whose source or options have gone wrong must still connect, or
 * it could never be dropped. */
static bool keep_arguments(knn_job *job, knn_graph *graph, int count,
                           const char *const *arguments) {
  sqlite3_str *options = sqlite3_str_new(job->connection->db);
  sqlite3_str_appendall(options, " ");
  for (int i = SOURCE_ARGUMENT + 1; i < count; i++) {
    /* Options may come as one string, as knn_join takes them. */
    int length = (int)strlen(arguments[i]);
    int quotes = length && knn_quoted_length(arguments[i]) == (size_t)length;
    sqlite3_str_appendf(options, "%.*s,", length - 2 * quotes, arguments[i] + quotes);
  }
  graph->options = knn_job_allocated(job, sqlite3_str_finish(options));
  return graph->options && knn_job_copy(job, &graph->schema, arguments[SCHEMA_ARGUMENT]) &&
         knn_job_copy(job, &graph->name, arguments[NAME_ARGUMENT]) &&
         knn_job_copy(job, &graph->declared_source,
                      count > SOURCE_ARGUMENT ? arguments[SOURCE_ARGUMENT] : "");
}

/* Whatever may fire a trigger goes through here. Our own inserts must not show in
 * last_insert_rowid(). */
static void act_on(knn_job *job, knn_graph *graph, graph_action *action) {
  if (!knn_graph_admit(job)) return;
  sqlite3_int64 rowid = sqlite3_last_insert_rowid(graph->connection->db);
  graph->connection->writing_graph = true;
  action(job, graph);
  graph->connection->writing_graph = false;
  sqlite3_set_last_insert_rowid(graph->connection->db, rowid);
}

static int start_graph(knn_connection *connection, int count, const char *const *arguments,
                       sqlite3_vtab **vtab, char **error, bool creating) {
  knn_graph *graph = sqlite3_malloc(sizeof *graph);
  if (!graph) return SQLITE_NOMEM;
  *graph = (knn_graph){.connection = knn_connection_retain(connection)};
  knn_job job;
  knn_job_start(&job, connection, KNN_GRAPH_MODULE);
  if (keep_arguments(&job, graph, count, arguments) && check_graph_name(&job, graph->name) &&
      declare_graph(&job, graph->name) && creating)
    act_on(&job, graph, knn_graph_create);
  int code = end_graph_job(&job, error);
  if (code == SQLITE_OK)
    *vtab = &graph->base;
  else
    graph_disconnect(&graph->base);
  return code;
}

static int graph_create(sqlite3 *db, void *connection, int count, const char *const *arguments,
                        sqlite3_vtab **vtab, char **error) {
  (void)db;
  return start_graph(connection, count, arguments, vtab, error, true);
}

static int graph_connect(sqlite3 *db, void *connection, int count, const char *const *arguments,
                         sqlite3_vtab **vtab, char **error) {
  (void)db;
  return start_graph(connection, count, arguments, vtab, error, false);
}

static bool drop_everything(knn_job *job, knn_graph *graph) {
  knn_graph_forget(graph);
  return knn_shadow_drop(job, graph) && knn_triggers_drop(job, graph);
}

static int graph_destroy(sqlite3_vtab *vtab) {
  knn_graph *graph = (knn_graph *)vtab;
  knn_job job;
  knn_job_start(&job, graph->connection, KNN_GRAPH_MODULE);
  act_on(&job, graph, drop_everything);
  int code = end_graph_job(&job, &vtab->zErrMsg);
  return code == SQLITE_OK ? graph_disconnect(vtab) : code;
}

static int graph_rename(sqlite3_vtab *vtab, const char *name) {
  knn_graph *graph = (knn_graph *)vtab;
  knn_job job;
  knn_job_start(&job, graph->connection, KNN_GRAPH_MODULE);
  if (check_graph_name(&job, name) && knn_graph_look(&job, graph) &&
      knn_triggers_rename(&job, graph, name))
    knn_shadow_rename(&job, graph, name);
  knn_graph_forget(graph);
  return end_graph_job(&job, &vtab->zErrMsg);
}

static int graph_update(sqlite3_vtab *vtab, int count, sqlite3_value **values,
                        sqlite3_int64 *rowid) {
  enum { COMMAND_VALUE = 2 + KNN_PAIR_COLUMNS, COMMAND_COUNT = 3 };
  static const char *const commands[COMMAND_COUNT] = {"refresh", "rebuild", "integrity-check"};
  static graph_action *const actions[COMMAND_COUNT] = {knn_graph_refresh, knn_graph_rebuild,
                                                       knn_graph_check};
  knn_graph *graph = (knn_graph *)vtab;
  knn_job job;
  knn_job_start(&job, graph->connection, KNN_GRAPH_MODULE);
  bool inserting = count > COMMAND_VALUE && sqlite3_value_type(values[0]) == SQLITE_NULL;
  knn_value text;
  knn_value_read(&job, inserting ? values[COMMAND_VALUE] : NULL, &text);
  int command = knn_ok(&job.ctx) && text.type == SQLITE_TEXT
                    ? knn_word_find(text.bytes, text.size, commands, COMMAND_COUNT)
                    : -1;
  if (command >= 0)
    act_on(&job, graph, actions[command]);
  else
    knn_fail(&job.ctx, KNN_INVALID,
             "%s follows its source, and takes only INSERT INTO %s(%s) VALUES ('refresh'), "
             "('rebuild') or ('integrity-check')",
             graph->name, graph->name, graph->name);
  *rowid = sqlite3_last_insert_rowid(graph->connection->db);
  return end_graph_job(&job, &vtab->zErrMsg);
}

/* What is wrong with the graph is a finding, and not a failure of the check. */
static int graph_integrity(sqlite3_vtab *vtab, const char *schema, const char *name, int flags,
                           char **finding) {
  (void)schema, (void)name, (void)flags;
  knn_graph *graph = (knn_graph *)vtab;
  knn_job job;
  knn_job_start(&job, graph->connection, KNN_GRAPH_MODULE);
  knn_graph_check(&job, graph);
  bool found = knn_graph_is_at_fault(&job);
  int code = end_graph_job(&job, finding);
  return found && code != SQLITE_NOMEM ? SQLITE_OK : code;
}

/* SQLite 3.44 added xIntegrity. The library that loads us may be newer than our header. */
static const struct {
  sqlite3_module methods;
#if SQLITE_VERSION_NUMBER < 3044000
  int (*integrity)(sqlite3_vtab *, const char *, const char *, int, char **);
#endif
} graph_module = {
#if SQLITE_VERSION_NUMBER < 3044000
    .integrity = graph_integrity,
#else
    .methods.xIntegrity = graph_integrity,
#endif
    .methods.iVersion = 4,
    .methods.xCreate = graph_create,
    .methods.xConnect = graph_connect,
    .methods.xBestIndex = knn_graph_plan,
    .methods.xDisconnect = graph_disconnect,
    .methods.xDestroy = graph_destroy,
    .methods.xOpen = knn_graph_open,
    .methods.xClose = knn_graph_close,
    .methods.xFilter = knn_graph_filter,
    .methods.xNext = knn_graph_next,
    .methods.xEof = knn_graph_eof,
    .methods.xColumn = knn_graph_column,
    .methods.xRowid = knn_graph_rowid,
    .methods.xUpdate = graph_update,
    .methods.xRename = graph_rename,
    .methods.xShadowName = knn_shadow_owns};

int knn_graph_register(knn_connection *connection) {
  return sqlite3_create_module_v2(connection->db, KNN_GRAPH_MODULE, &graph_module.methods,
                                  knn_connection_retain(connection), knn_connection_release);
}
