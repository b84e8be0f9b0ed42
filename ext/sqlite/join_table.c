#include "sqlite/join_table.h"

#include "base/memory.h"
#include "sqlite/id_order.h"
#include "sqlite/lookup.h"
#include "sqlite/walk.h"

enum { ARGUMENT_R, ARGUMENT_S, ARGUMENT_K, ARGUMENT_STRATEGY, ARGUMENT_OPTIONS, ARGUMENT_COUNT };

typedef struct join_work {
  knn_results results;
  knn_positions matches; /* of the current look-up */
  knn_ids order; /* R's positions by id, if ORDER BY wants that and R's own order will not do */
} join_work;

typedef struct join_cursor {
  knn_cursor base;
  knn_walk walk;
} join_cursor;

static bool wants_id_order(const sqlite3_index_info *plan) {
  static const int columns[] = {KNN_COLUMN_R_ID, KNN_COLUMN_RANK};
  if (plan->nOrderBy > 2) return false;
  for (int i = 0; i < plan->nOrderBy; i++)
    if (plan->aOrderBy[i].desc || plan->aOrderBy[i].iColumn != columns[i]) return false;
  return plan->nOrderBy > 0;
}

static int join_plan(sqlite3_vtab *vtab, sqlite3_index_info *plan) {
  int code = knn_table_plan(vtab, plan);
  if (code != SQLITE_OK || knn_lookup_plan(plan, KNN_COLUMN_R_ID) ||
      knn_lookup_plan(plan, KNN_COLUMN_S_ID))
    return code;
  plan->orderByConsumed = wants_id_order(plan);
  if (plan->orderByConsumed) plan->idxStr = "ordered";
  return SQLITE_OK;
}

static void free_work(void *memory) {
  join_work *work = memory;
  knn_ids_free(&work->results.run.job.ctx, &work->order);
  knn_results_free(&work->results);
  knn_free(work->matches.items);
  sqlite3_free(work);
}

static bool read_settings(knn_job *job, knn_settings *settings, sqlite3_value *const *arguments) {
  sqlite3_value *strategy = arguments[ARGUMENT_STRATEGY];
  sqlite3_value *options = arguments[ARGUMENT_OPTIONS];
  knn_value fourth;
  if (!knn_value_read(job, strategy, &fourth)) return false;
  if (!options && fourth.type == SQLITE_TEXT && (!fourth.size || strchr(fourth.bytes, '='))) {
    options = strategy;
    strategy = NULL;
  }
  *settings = knn_default_settings();
  return knn_settings_set(job, settings, KNN_OPTION_STRATEGY, strategy) &&
         knn_settings_read(job, settings, KNN_FOR_JOIN, options) &&
         knn_settings_set_k(job, settings, arguments[ARGUMENT_K]);
}

static join_work *start_work(const knn_cursor *cursor) {
  join_work *work = sqlite3_malloc(sizeof *work);
  if (!work) return NULL;
  memset(work, 0, sizeof *work);
  knn_join_run *run = &work->results.run;
  knn_job_start(&run->job, knn_cursor_table(cursor)->connection, knn_join_function.name);
  const char *r = knn_text_argument(&run->job, cursor->arguments[ARGUMENT_R], "source R");
  const char *s = knn_text_argument(&run->job, cursor->arguments[ARGUMENT_S], "source S");
  if (r && s && read_settings(&run->job, &run->settings, cursor->arguments))
    knn_join_run_load(run, r, s);
  return work;
}

static int join_filter(sqlite3_vtab_cursor *base, int plan, const char *ordered, int count,
                       sqlite3_value **values) {
  join_cursor *cursor = (join_cursor *)base;
  *cursor = (join_cursor){.base = cursor->base};
  int code = knn_cursor_bind(&cursor->base, plan, values);
  if (code != SQLITE_OK) return code;
  bool repeated = cursor->base.work;
  join_work *work = cursor->base.work = repeated ? cursor->base.work : start_work(&cursor->base);
  if (!work) return SQLITE_NOMEM;
  knn_join_run *run = &work->results.run;
  if (!knn_ok(&run->job.ctx)) return knn_cursor_result(&cursor->base, &run->job);
  bool sorted = ordered && run->r->ids.form > KNN_IDS_ASCENDING;
  if (sorted && !work->order.count) knn_ids_sort(&run->job, &run->r->ids, &work->order);
  bool shuffled = sorted && work->order.form != KNN_IDS_CONSECUTIVE;
  cursor->walk = (knn_walk){.results = &work->results,
                            .matches = &work->matches,
                            .order = sorted ? &work->order : NULL,
                            .lookup = knn_lookup_column(plan)};
  work->results.keep_all = repeated || shuffled || cursor->walk.lookup >= 0;
  knn_walk_start(&cursor->walk, values[count - 1], knn_lookup_collation(plan));
  return knn_cursor_result(&cursor->base, &run->job);
}

static int join_next(sqlite3_vtab_cursor *base) {
  join_cursor *cursor = (join_cursor *)base;
  knn_walk_next(&cursor->walk);
  return knn_cursor_result(&cursor->base, &cursor->walk.results->run.job);
}

static int join_eof(sqlite3_vtab_cursor *base) {
  return knn_walk_ended(&((join_cursor *)base)->walk);
}

static int join_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column) {
  const join_cursor *cursor = (join_cursor *)base;
  if (column < KNN_PAIR_COLUMNS)
    knn_walk_column(&cursor->walk, call, column);
  else
    knn_cursor_echo(&cursor->base, call, column);
  return knn_cursor_result(&cursor->base, &cursor->walk.results->run.job);
}

/* The same under every plan, since SQLite tells the branches of an OR apart by it. */
static int join_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
  const join_cursor *cursor = (join_cursor *)base;
  *rowid = (sqlite3_int64)knn_place(cursor->walk.r, cursor->walk.index);
  return SQLITE_OK;
}

const knn_table_function knn_join_function = {
    .name = "knn_join",
    .usage = "knn_join(R, S, k [, strategy] [, options])",
    .schema = "CREATE TABLE x(r_id, s_id, rank INTEGER, distance REAL, knn_r HIDDEN, "
              "knn_s HIDDEN, knn_k HIDDEN, knn_strategy HIDDEN, knn_options HIDDEN)",
    .columns = KNN_PAIR_COLUMNS,
    .arguments = ARGUMENT_COUNT,
    .required = ARGUMENT_STRATEGY,
    .cursor_size = sizeof(join_cursor),
    .free_work = free_work,
    .module = {KNN_TABLE_METHODS, .xBestIndex = join_plan, .xFilter = join_filter,
               .xNext = join_next, .xEof = join_eof, .xColumn = join_column, .xRowid = join_rowid}};
