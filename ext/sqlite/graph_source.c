#include "sqlite/graph_source.h"

#include "kernel/kernel.h"
#include "sqlite/graph_shadow.h"
#include "sqlite/reader.h"
#include "sqlite/source_text.h"
#include "sqlite/words.h"

#define DEFAULT_GRAPH_K 10

bool knn_graph_read_options(knn_job *job, knn_graph *graph, bool creating) {
  knn_settings *settings = &graph->settings;
  *settings = knn_default_settings();
  settings->engine.k = DEFAULT_GRAPH_K;
  if (!knn_settings_parse(job, settings, KNN_FOR_GRAPH, graph->options)) return false;
  /* The file may have come from another machine, and every kernel gives the same rows. */
  if (!creating && knn_given(settings, KNN_OPTION_KERNEL) &&
      !knn_kernel_runs(settings->engine.kernel))
    settings->engine.kernel = KNN_KERNEL_BEST;
  return knn_settings_finish(job, settings, KNN_FOR_GRAPH);
}

static bool refuse_source(knn_job *job, const knn_graph *graph, const char *table) {
  return knn_refuse(job, "the source must be an ordinary table in schema %s, and %s is not",
                    graph->schema, table);
}

static void take_names(knn_job *job, knn_graph *graph, const char *const *parts, int count) {
  bool qualified = count == 3 || (count == 2 && !sqlite3_stricmp(parts[0], graph->schema));
  if (count == 3 && sqlite3_stricmp(parts[0], graph->schema))
    refuse_source(job, graph, graph->declared_source);
  if (count == 2 && !qualified && !knn_graph_has_table(job, graph, parts[0], ""))
    refuse_source(job, graph, graph->declared_source);
  knn_job_copy(job, &graph->state.table, parts[qualified]);
  if (count - qualified == 2) knn_job_copy(job, &graph->state.vector, parts[count - 1]);
}

/* Written bare, or as the text that knn_join takes. */
static bool read_declared_names(knn_job *job, knn_graph *graph) {
  const char *text = graph->declared_source;
  size_t length = strlen(text);
  char *room = knn_job_allocated(job, sqlite3_malloc64(2 * (length + 1)));
  if (!room) return false;
  if (*text == '\'') {
    knn_unquote(text, length, room + length + 1);
    text = room + length + 1;
  }
  const char *parts[KNN_MAX_NAME_PARTS];
  int count = knn_name_split(text, room, parts);
  if (count)
    take_names(job, graph, parts, count);
  else
    knn_fail(&job->ctx, KNN_INVALID,
             "the first argument must name a table, as in knn_graph(docs, k=10) or "
             "knn_graph(docs.embedding, k=10)");
  sqlite3_free(room);
  return knn_ok(&job->ctx);
}

static bool has_column(knn_job *job, const knn_graph *graph, const char *column) {
  int code = sqlite3_table_column_metadata(job->connection->db, graph->schema, graph->state.table,
                                           column, NULL, NULL, NULL, NULL, NULL);
  return code == SQLITE_OK || (code != SQLITE_ERROR && knn_job_sql_failed(job, code));
}

/* ALTER TABLE leaves a module's arguments alone but rewrites the guard, an index on the vector and
 * the group. So where a name has gone, the guard tells what became of it. */
static bool follow_renames(knn_job *job, knn_graph *graph) {
  enum { NAME = 2 };
  knn_graph_state *state = &graph->state;
  if (!state->guard) return true;
  sqlite3_stmt *owner = knn_job_prepare(
      job, "SELECT tbl_name FROM \"%w\".sqlite_master WHERE type = 'index' AND name = %Q",
      graph->schema, state->guard);
  if (knn_job_step(job, owner) && !knn_graph_has_table(job, graph, state->table, ""))
    knn_job_copy(job, &state->table, knn_job_text(job, owner, 0));
  sqlite3_finalize(owner);
  sqlite3_stmt *columns =
      knn_job_prepare(job, "PRAGMA \"%w\".index_info(%Q)", graph->schema, state->guard);
  char **names[] = {&state->vector, &state->group};
  for (int i = 0; i < 2 && *names[i] && knn_job_step(job, columns); i++)
    if (!has_column(job, graph, *names[i]))
      knn_job_copy(job, names[i], knn_job_text(job, columns, NAME));
  sqlite3_finalize(columns);
  return knn_ok(&job->ctx);
}

/* The names that were stored, else what they were renamed to, else the module's arguments. */
static bool find_names(knn_job *job, knn_graph *graph) {
  knn_graph_state *state = &graph->state;
  const char *group_by = graph->settings.group_by;
  if (state->table && !follow_renames(job, graph)) return false;
  if (!state->table || !state->vector || !has_column(job, graph, state->vector)) {
    sqlite3_free(state->vector);
    state->vector = NULL;
    if (!read_declared_names(job, graph)) return false;
  }
  return !*group_by || (state->group && has_column(job, graph, state->group)) ||
         knn_job_copy(job, &state->group, group_by);
}

static bool name_source(knn_job *job, knn_graph *graph) {
  const knn_graph_state *state = &graph->state;
  sqlite3_free(graph->source_text);
  graph->source_text = sqlite3_mprintf(state->vector ? "\"%w\".\"%w\".\"%w\"" : "\"%w\".\"%w\"",
                                       graph->schema, state->table, state->vector);
  return knn_job_allocated(job, graph->source_text);
}

static bool check_source(knn_job *job, const knn_source *source) {
  if (!source->declared_key)
    return knn_refuse(job, "table %s needs a primary key of one column", source->table);
  if (source->guessed)
    return knn_refuse(job,
                      "table %s holds no vector yet to show which column is meant; name it, as in "
                      "knn_graph(%s.%s)",
                      source->table, source->table, source->vector_column);
  return true;
}

bool knn_graph_open_source(knn_job *job, knn_graph *graph) {
  knn_graph_state *state = &graph->state;
  char *group_by = graph->settings.group_by;
  if (!knn_graph_read_options(job, graph, false) || !find_names(job, graph)) return false;
  if (!knn_graph_has_table(job, graph, state->table, ""))
    return refuse_source(job, graph, state->table);
  if (*group_by) sqlite3_snprintf(sizeof graph->settings.group_by, group_by, "%s", state->group);
  knn_source *source = &graph->source;
  if (!name_source(job, graph) ||
      !knn_source_open(job, source, graph->source_text, &graph->settings) ||
      !check_source(job, source) || !knn_job_copy(job, &state->table, source->table) ||
      !knn_job_copy(job, &state->vector, source->vector_column) || !name_source(job, graph))
    return false;
  source->text = graph->source_text;
  return true;
}

void knn_graph_close_source(knn_graph *graph) {
  knn_source_close(&graph->source);
  sqlite3_finalize(graph->row_probe);
  graph->row_probe = NULL;
}

typedef struct key_search {
  const knn_value *key;
  bool found;
} key_search;

static bool note_key(knn_job *job, void *state, const knn_source_row *row) {
  (void)job;
  key_search *search = state;
  search->found = row->vector && knn_value_equal(&row->id, search->key, KNN_BINARY);
  return false;
}

bool knn_graph_source_has(knn_job *job, knn_graph *graph, const knn_value *key) {
  knn_source row = graph->source;
  if (!graph->row_probe)
    graph->row_probe = knn_job_prepare(
        job, "SELECT t.\"%w\", t.\"%w\", t.\"%w\" FROM \"%w\".\"%w\" AS t WHERE t.\"%w\" = ?1",
        row.id_column, row.vector_column,
        row.group_index < 0 ? row.id_column : graph->settings.group_by, row.schema, row.table,
        row.id_column);
  row.rows = graph->row_probe;
  key_search search = {key, false};
  return knn_value_bind(job, row.rows, 1, key) &&
         knn_source_read(job, &row, &graph->settings, row.shape.type, note_key, &search) &&
         search.found;
}
