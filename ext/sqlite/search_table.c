#include "sqlite/search_table.h"

#include "base/memory.h"
#include "sqlite/cache.h"
#include "sqlite/search_run.h"

enum { COLUMN_S_ID, COLUMN_RANK, COLUMN_SCORE, COLUMN_COUNT };
enum { ARGUMENT_POINT, ARGUMENT_K, ARGUMENT_S, ARGUMENT_OPTIONS, ARGUMENT_COUNT };

/* As many as a k usually is, so that SQLite looks up the rows that it joins to. */
#define ANSWER_ROWS 10

typedef struct search_work {
  knn_search_run run;
  char *default_source;
} search_work;

typedef struct search_cursor {
  knn_cursor base;
  size_t index;
} search_cursor;

static knn_search_run *run_of(const sqlite3_vtab_cursor *base) {
  return &((search_work *)((const knn_cursor *)base)->work)->run;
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
  return knn_table_disconnect(vtab);
}

static void free_work(void *memory) {
  search_work *work = memory;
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

static bool read_settings(const knn_cursor *cursor, knn_job *job, knn_settings *settings) {
  *settings = knn_default_settings();
  if (is_npsim_knn(cursor)) settings->engine.metric = KNN_NPSIM;
  if (!knn_settings_read(job, settings, KNN_FOR_SEARCH, cursor->arguments[ARGUMENT_OPTIONS]))
    return false;
  if (is_npsim_knn(cursor) && settings->engine.metric != KNN_NPSIM)
    return knn_refuse(job, "its metric is npsim; for %s use knn_search",
                      knn_metric_names[settings->engine.metric]);
  return knn_settings_set_k(job, settings, cursor->arguments[ARGUMENT_K]);
}

static const char *source_text(search_work *work, sqlite3_value *argument) {
  knn_job *job = &work->run.job;
  if (argument && sqlite3_value_type(argument) != SQLITE_NULL)
    return knn_text_argument(job, argument, "source S");
  if (!work->default_source) work->default_source = knn_cache_default_source(job);
  return work->default_source;
}

static int search_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count,
                         sqlite3_value **values) {
  (void)unused, (void)count;
  knn_cursor *cursor = (knn_cursor *)base;
  ((search_cursor *)base)->index = 0;
  int code = knn_cursor_bind(cursor, plan, values);
  if (code != SQLITE_OK) return code;
  if (cursor->repeated) return SQLITE_OK;
  if (!cursor->work) cursor->work = start_work(knn_cursor_table(cursor));
  if (!cursor->work) return SQLITE_NOMEM;
  knn_search_run *run = run_of(base);
  const char *source = read_settings(cursor, &run->job, &run->settings)
                           ? source_text(cursor->work, cursor->arguments[ARGUMENT_S])
                           : NULL;
  if (source) knn_search_run_answer(run, source, cursor->arguments[ARGUMENT_POINT]);
  return knn_cursor_result(cursor, &run->job);
}

static int search_next(sqlite3_vtab_cursor *base) {
  ((search_cursor *)base)->index++;
  return SQLITE_OK;
}

static int search_eof(sqlite3_vtab_cursor *base) {
  return ((search_cursor *)base)->index >= run_of(base)->answer.count;
}

static int search_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column) {
  const search_cursor *cursor = (search_cursor *)base;
  knn_search_run *run = run_of(base);
  const knn_neighbour *neighbour = &run->answer.items[cursor->index];
  if (column == COLUMN_S_ID)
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
    .name = NAME, .usage = NAME "(point, k [, S [, options]])",                                    \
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
