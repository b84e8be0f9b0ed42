#include "sqlite/graph_shadow.h"

#include "sqlite/graph_format.h"
#include "sqlite/words.h"

#define RECORD_COLUMNS "(slot INTEGER PRIMARY KEY, record BLOB)"

const char *const knn_shadow_names[KNN_SHADOW_COUNT] = {"lists", "reverse", "roster", "keys",
                                                        "state"};

/* One index in NOCASE order serves look-ups under BINARY too. */
static const char *const shadow_columns[KNN_SHADOW_COUNT] = {
    RECORD_COLUMNS, RECORD_COLUMNS, RECORD_COLUMNS,
    "(key COLLATE NOCASE, slot INTEGER, PRIMARY KEY (key, slot)) WITHOUT ROWID",
    "(name TEXT PRIMARY KEY, value) WITHOUT ROWID"};

/* The rows of the state table: numbers, then names. */
enum {
  FORMAT,
  ROWS,
  KEY_TYPES,
  TOKEN,
  DRIFT,
  DIMENSIONS,
  RECALL,
  TABLE,
  VECTOR,
  GROUP,
  GUARD,
  FIELD_COUNT
};
static const char *const field_names[FIELD_COUNT] = {"format", "rows",       "key_types", "token",
                                                     "drift",  "dimensions", "recall",    "table",
                                                     "vector", "group",      "guard"};

static char **name_field(knn_graph_state *state, int field) {
  return (char **[]){&state->table, &state->vector, &state->group, &state->guard}[field - TABLE];
}

bool knn_graph_damaged(knn_job *job, const knn_graph *graph, const char *what) {
  if (knn_ok(&job->ctx)) job->code = SQLITE_CORRUPT_VTAB;
  return knn_fail(&job->ctx, KNN_HOST_ERROR, "knn_graph: %s is damaged: %s; 'rebuild' repairs it",
                  graph->name, what);
}

bool knn_graph_has_table(knn_job *job, const knn_graph *graph, const char *name,
                         const char *suffix) {
  enum { TYPE = 2 };
  sqlite3_stmt *list = knn_job_prepare(job, "PRAGMA \"%w\".table_list('%q%s%q')", graph->schema,
                                       name, *suffix ? "_" : "", suffix);
  const char *type = knn_job_step(job, list) ? knn_job_text(job, list, TYPE) : "";
  bool found = !strcmp(type, "table") || (*suffix && !strcmp(type, "shadow"));
  sqlite3_finalize(list);
  return found;
}

int knn_shadow_owns(const char *suffix) {
  return knn_word_find(suffix, strlen(suffix), knn_shadow_names, KNN_SHADOW_COUNT) >= 0;
}

/* `numbers` has TABLE items. Returns a bit for each that was there. */
static unsigned read_fields(knn_job *job, knn_graph *graph, int64_t *numbers, bool names) {
  if (!graph->state_query)
    graph->state_query = knn_job_prepare(job, "SELECT name, value FROM \"%w\".\"%w_state\"",
                                         graph->schema, graph->name);
  sqlite3_stmt *rows = graph->state_query;
  unsigned found = 0;
  for (int field = TABLE; names && field < FIELD_COUNT; field++) {
    sqlite3_free(*name_field(&graph->state, field));
    *name_field(&graph->state, field) = NULL;
  }
  while (knn_job_step(job, rows)) {
    const char *name = knn_job_text(job, rows, 0);
    int field = knn_word_find(name, strlen(name), field_names, FIELD_COUNT);
    int type = sqlite3_column_type(rows, 1);
    if (field >= TABLE && names && type == SQLITE_TEXT)
      knn_job_copy(job, name_field(&graph->state, field), knn_job_text(job, rows, 1));
    if (field < 0 || field >= TABLE || type != SQLITE_INTEGER) continue;
    numbers[field] = sqlite3_column_int64(rows, 1);
    found |= 1U << field;
  }
  sqlite3_reset(rows);
  return found;
}

static bool check_format(knn_job *job, const knn_graph *graph, int64_t format) {
  if (format <= KNN_GRAPH_FORMAT) return knn_ok(&job->ctx);
  return knn_refuse(job,
                    "%s is stored in format %lld, and this knnjoin reads format %d; upgrade it",
                    graph->name, (long long)format, KNN_GRAPH_FORMAT);
}

bool knn_shadow_read_state(knn_job *job, knn_graph *graph, bool names) {
  int64_t numbers[TABLE] = {0};
  unsigned found = read_fields(job, graph, numbers, names);
  if (!check_format(job, graph, numbers[FORMAT])) return false;
  if (found != (1U << TABLE) - 1 || numbers[FORMAT] < 1 ||
      (uint64_t)numbers[DRIFT] > KNN_MAX_ROWS || (uint64_t)numbers[DIMENSIONS] > KNN_MAX_DIMENSIONS)
    return knn_graph_damaged(job, graph, "its state is incomplete");
  graph->state.rows = numbers[ROWS];
  graph->state.key_types = numbers[KEY_TYPES];
  graph->state.token = numbers[TOKEN];
  graph->state.drift = numbers[DRIFT];
  graph->state.dimensions = numbers[DIMENSIONS];
  graph->state.recall = numbers[RECALL];
  return true;
}

/* One statement, so that it is written whole or not at all. */
bool knn_shadow_write_state(knn_job *job, knn_graph *graph) {
  knn_graph_state *state = &graph->state;
  const sqlite3_int64 numbers[TABLE] = {KNN_GRAPH_FORMAT, state->rows,  state->key_types,
                                        state->token,     state->drift, state->dimensions,
                                        state->recall};
  sqlite3_str *rows = sqlite3_str_new(graph->connection->db);
  for (int field = 0; field < FIELD_COUNT; field++) {
    sqlite3_str_appendf(rows, "%s(%Q, ", field ? ", " : "", field_names[field]);
    if (field < TABLE)
      sqlite3_str_appendf(rows, "%lld)", numbers[field]);
    else
      sqlite3_str_appendf(rows, "%Q)", *name_field(state, field));
  }
  char *text = knn_job_allocated(job, sqlite3_str_finish(rows));
  knn_job_run(job, "REPLACE INTO \"%w\".\"%w_state\" VALUES %s", graph->schema, graph->name, text);
  sqlite3_free(text);
  return knn_ok(&job->ctx);
}

bool knn_shadow_verify(knn_job *job, knn_graph *graph) {
  /* The state goes first, since a later format may have other tables. */
  for (int i = KNN_SHADOW_STATE; i >= 0; i--) {
    if (!knn_graph_has_table(job, graph, graph->name, knn_shadow_names[i]))
      return knn_graph_damaged(job, graph, "a shadow table is missing or is not an ordinary table");
    if (i == KNN_SHADOW_STATE && !knn_shadow_read_state(job, graph, true)) return false;
  }
  return true;
}

/* Reads what names there are, however damaged the rest is. Returns the format, or 0. */
static int64_t salvage_state(knn_job *job, knn_graph *graph) {
  int64_t numbers[TABLE] = {0};
  if (knn_graph_has_table(job, graph, graph->name, "state")) read_fields(job, graph, numbers, true);
  return numbers[FORMAT];
}

bool knn_shadow_create(knn_job *job, knn_graph *graph, bool repairing) {
  if (repairing && !check_format(job, graph, salvage_state(job, graph))) return false;
  for (int i = 0; i < KNN_SHADOW_COUNT; i++)
    if (!repairing || !knn_graph_has_table(job, graph, graph->name, knn_shadow_names[i]))
      knn_job_run(job, "CREATE TABLE \"%w\".\"%w_%s\"%s", graph->schema, graph->name,
                  knn_shadow_names[i], shadow_columns[i]);
  graph->state.rows = -1;
  graph->state.drift = graph->state.dimensions = 0;
  return knn_shadow_write_state(job, graph);
}

bool knn_shadow_rename(knn_job *job, const knn_graph *graph, const char *name) {
  for (int i = 0; i < KNN_SHADOW_COUNT; i++)
    knn_job_run(job, "ALTER TABLE \"%w\".\"%w_%s\" RENAME TO \"%w_%s\"", graph->schema, graph->name,
                knn_shadow_names[i], name, knn_shadow_names[i]);
  return knn_ok(&job->ctx);
}

bool knn_shadow_drop(knn_job *job, knn_graph *graph) {
  knn_job lenient;
  knn_job_start(&lenient, job->connection, job->function);
  salvage_state(&lenient, graph);
  if (!knn_graph_is_at_fault(&lenient)) knn_job_inherit(job, &lenient);
  knn_job_end(&lenient);
  for (int i = 0; i < KNN_SHADOW_COUNT; i++)
    if (knn_graph_has_table(job, graph, graph->name, knn_shadow_names[i]))
      knn_job_run(job, "DROP TABLE \"%w\".\"%w_%s\"", graph->schema, graph->name,
                  knn_shadow_names[i]);
  return knn_ok(&job->ctx);
}
