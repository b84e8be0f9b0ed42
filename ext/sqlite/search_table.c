#include "sqlite/search_table.h"

#include "base/memory.h"
#include "sqlite/cache.h"
#include "sqlite/graph_search.h"
#include "sqlite/search_run.h"

enum { COLUMN_S_ID, COLUMN_RANK, COLUMN_SCORE, COLUMN_COUNT };
enum { ARGUMENT_POINT, ARGUMENT_K, ARGUMENT_S, ARGUMENT_OPTIONS, ARGUMENT_COUNT };

/* As many as a k usually is, so that SQLite looks up the rows that it joins to. */
#define ANSWER_ROWS 10

typedef struct search_work {
  knn_search_run run;
  char *default_source;
  knn_graph_search stored;
} search_work;

typedef struct search_cursor {
  knn_cursor base;
  size_t index;
} search_cursor;

static knn_search_run *run_of(const sqlite3_vtab_cursor *base) {
  return &((search_work *)((const knn_cursor *)base)->work)->run;
}

static knn_graph_search *stored_of(const sqlite3_vtab_cursor *base) {
  return &((search_work *)((const knn_cursor *)base)->work)->stored;
}

static bool is_npsim_knn(const knn_cursor *cursor) {
  return knn_cursor_table(cursor)->function == &knn_npsim_function;
}

static int search_plan(sqlite3_vtab *vtab, sqlite3_index_info *plan) {
  int code = knn_table_plan(vtab, plan);
  plan->estimatedRows = ANSWER_ROWS;
  return code;
}

static int search_disconnect(sqlite3_vtab *vtab) {
  knn_cache_clear(((knn_table *)vtab)->connection);
  knn_graph_links_clear(((knn_table *)vtab)->connection);
  return knn_table_disconnect(vtab);
}

static void free_work(void *memory) {
  search_work *work = memory;
  knn_graph_search_free(&work->stored);
  knn_search_run_end(&work->run);
  sqlite3_free(work->default_source);
  sqlite3_free(work);
}

static search_work *start_work(const knn_table *table) {
  search_work *work = sqlite3_malloc(sizeof *work);
  if (!work) return NULL;
  memset(work, 0, sizeof *work);
  knn_job_start(&work->run.job, table->connection, table->function->name);
  return work;
}

static bool read_settings(const knn_cursor *cursor, knn_job *job, knn_settings *settings,
                          const knn_graph *graph) {
  sqlite3_value *options = cursor->arguments[ARGUMENT_OPTIONS];
  *settings = knn_default_settings();
  if (is_npsim_knn(cursor)) settings->engine.metric = KNN_NPSIM;
  if (graph ? !knn_graph_search_settings(job, graph, settings, options)
            : !knn_settings_read(job, settings, KNN_FOR_SEARCH, options))
    return false;
  if (is_npsim_knn(cursor) && settings->engine.metric != KNN_NPSIM)
    return knn_refuse(job, "its metric is npsim; for %s use knn_search",
                      knn_metric_names[settings->engine.metric]);
  return knn_settings_set_k(job, settings, cursor->arguments[ARGUMENT_K]);
}

/* These two read the settings too, since a graph has a say in them, and give the text of S. */
static const char *choose_named(const knn_cursor *cursor, search_work *work) {
  knn_job *job = &work->run.job;
  const char *text = knn_text_argument(job, cursor->arguments[ARGUMENT_S], "source S");
  return text && knn_graph_search_named(job, &work->stored, text) &&
                 read_settings(cursor, job, &work->run.settings, work->stored.graph)
             ? text
             : NULL;
}

static const char *choose_unnamed(const knn_cursor *cursor, search_work *work) {
  knn_job *job = &work->run.job;
  knn_settings *settings = &work->run.settings;
  if (!read_settings(cursor, job, settings, NULL)) return NULL;
  if (!work->default_source) work->default_source = knn_cache_default_source(job);
  return work->default_source &&
                 knn_graph_search_default(job, &work->stored, work->default_source,
                                          settings->engine.metric) &&
                 (!work->stored.graph || read_settings(cursor, job, settings, work->stored.graph))
             ? work->default_source
             : NULL;
}

static void find_answer(const knn_cursor *cursor, search_work *work) {
  knn_search_run *run = &work->run;
  knn_graph_search *stored = &work->stored;
  sqlite3_value *s = cursor->arguments[ARGUMENT_S];
  sqlite3_value *point = cursor->arguments[ARGUMENT_POINT];
  stored->answered = false;
  const char *source = s && sqlite3_value_type(s) != SQLITE_NULL ? choose_named(cursor, work)
                                                                 : choose_unnamed(cursor, work);
  if (source && stored->graph)
    source = knn_graph_search_answer(&run->job, stored, &run->settings, &run->point, point)
                 ? stored->source
                 : NULL;
  knn_graph_search_end(stored);
  if (source && !stored->answered) knn_search_run_answer(run, source, point);
}

static int search_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count,
                         sqlite3_value **values) {
  (void)unused, (void)count;
  knn_cursor *cursor = (knn_cursor *)base;
  ((search_cursor *)base)->index = 0;
  int code = knn_cursor_bind(cursor, plan, values);
  if (code != SQLITE_OK) return code;
  if (cursor->repeated && !stored_of(base)->answered) return SQLITE_OK;
  if (!cursor->work) cursor->work = start_work(knn_cursor_table(cursor));
  if (!cursor->work) return SQLITE_NOMEM;
  find_answer(cursor, cursor->work);
  return knn_cursor_result(cursor, &run_of(base)->job);
}

static int search_next(sqlite3_vtab_cursor *base) {
  ((search_cursor *)base)->index++;
  if (stored_of(base)->answered) knn_record_decode(&stored_of(base)->list.record);
  return SQLITE_OK;
}

static int search_eof(sqlite3_vtab_cursor *base) {
  const knn_graph_search *stored = stored_of(base);
  return ((search_cursor *)base)->index >=
         (stored->answered ? stored->count : run_of(base)->answer.count);
}

static int search_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column) {
  const search_cursor *cursor = (search_cursor *)base;
  knn_search_run *run = run_of(base);
  const knn_record *entry = stored_of(base)->answered ? &stored_of(base)->list.record : NULL;
  const knn_neighbour *neighbour = entry ? NULL : &run->answer.items[cursor->index];
  if (entry && column == COLUMN_S_ID)
    knn_value_result(&entry->key, call);
  else if (entry && column == COLUMN_SCORE)
    sqlite3_result_double(call,
                          is_npsim_knn(&cursor->base) ? 1 - entry->distance : entry->distance);
  else if (column == COLUMN_S_ID)
    knn_ids_result(&run->job.ctx, &run->corpus->dataset.ids, neighbour->position, call);
  else if (column == COLUMN_RANK)
    sqlite3_result_int64(call, (sqlite3_int64)cursor->index + 1);
  else if (column == COLUMN_SCORE)
    sqlite3_result_double(call, is_npsim_knn(&cursor->base) ? run->similarities[cursor->index]
                                                            : neighbour->distance);
  else
    knn_cursor_echo(&cursor->base, call, column);
  return knn_cursor_result(&cursor->base, &run->job);
}

static int search_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
  *rowid = (sqlite3_int64)((search_cursor *)base)->index + 1;
  return SQLITE_OK;
}

#define SEARCH_FUNCTION(NAME, SCORE)                                                               \
  {                                                                                                \
    .name = (NAME), .usage = NAME "(point, k [, S [, options]])",                                  \
    .schema = "CREATE TABLE x(s_id, rank INTEGER, " SCORE " REAL, knn_point HIDDEN, "              \
              "knn_k HIDDEN, knn_s HIDDEN, knn_options HIDDEN)",                                   \
    .columns = COLUMN_COUNT, .arguments = ARGUMENT_COUNT, .required = ARGUMENT_S,                  \
    .cursor_size = sizeof(search_cursor), .free_work = free_work, .keeps_work = true, .module = {  \
      .xConnect = knn_table_connect,                                                               \
      .xDisconnect = search_disconnect,                                                            \
      .xOpen = knn_cursor_open,                                                                    \
      .xClose = knn_cursor_close,                                                                  \
      .xBestIndex = search_plan,                                                                   \
      .xFilter = search_filter,                                                                    \
      .xNext = search_next,                                                                        \
      .xEof = search_eof,                                                                          \
      .xColumn = search_column,                                                                    \
      .xRowid = search_rowid                                                                       \
    }                                                                                              \
  }

const knn_table_function knn_search_function = SEARCH_FUNCTION("knn_search", "distance");
const knn_table_function knn_npsim_function = SEARCH_FUNCTION("npsim_knn", "similarity");
