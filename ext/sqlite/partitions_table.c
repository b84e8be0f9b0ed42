#include "sqlite/partitions_table.h"

#include "base/memory.h"
#include "join/routing.h"
#include "sqlite/dataset.h"
#include "sqlite/lookup.h"
#include "sqlite/span_cursor.h"

enum {
  COLUMN_S_ID,
  COLUMN_PROJECTION,
  COLUMN_PART,
  COLUMN_LOW,
  COLUMN_HIGH,
  COLUMN_LEVEL,
  COLUMN_COUNT
};
enum { ARGUMENT_S, ARGUMENT_STRATEGY, ARGUMENT_OPTIONS, ARGUMENT_COUNT };

typedef struct partitions_work {
  knn_job job;
  knn_dataset dataset;
  double *projections;
  knn_partitions partitions;
  knn_positions matches; /* of the current look-up */
} partitions_work;

static int partitions_plan(sqlite3_vtab *vtab, sqlite3_index_info *plan) {
  int code = knn_table_plan(vtab, plan);
  if (code == SQLITE_OK) knn_lookup_plan(plan, COLUMN_S_ID);
  return code;
}

static void free_work(void *memory) {
  partitions_work *work = memory;
  knn_free(work->matches.items);
  knn_partitions_free(&work->partitions);
  knn_free(work->projections);
  knn_dataset_free(&work->job.ctx, &work->dataset);
  knn_job_end(&work->job);
  sqlite3_free(work);
}

static bool read_settings(knn_job *job, knn_settings *settings, sqlite3_value *const *arguments) {
  *settings = knn_default_settings();
  knn_value given;
  if (!knn_value_read(job, arguments[ARGUMENT_STRATEGY], &given) ||
      !knn_settings_set(job, settings, KNN_OPTION_STRATEGY, arguments[ARGUMENT_STRATEGY]))
    return false;
  if (settings->engine.strategy != KNN_EQUAL_WIDTH && settings->engine.strategy != KNN_DST)
    return knn_refuse(job, "only equal_width and dst have partitions, not %s",
                      knn_value_literal(&given).text);
  return knn_settings_read(job, settings, KNN_FOR_PARTITIONS, arguments[ARGUMENT_OPTIONS]);
}

static bool load(partitions_work *work, const char *text, const knn_settings *settings) {
  knn_job *job = &work->job;
  knn_source source = {0};
  knn_groups groups = {0};
  if (knn_source_open(job, &source, text, settings) &&
      knn_groups_start(job, &groups, &source, &source))
    knn_dataset_load(job, &work->dataset, &source, settings, source.shape.type, &groups);
  knn_groups_free(&job->ctx, &groups);
  knn_source_close(&source);
  return knn_ok(&job->ctx);
}

static partitions_work *start_work(const knn_cursor *cursor) {
  partitions_work *work = sqlite3_malloc(sizeof *work);
  if (!work) return NULL;
  memset(work, 0, sizeof *work);
  knn_job *job = &work->job;
  knn_job_start(job, knn_cursor_table(cursor)->connection, knn_partitions_function.name);
  knn_settings settings;
  const char *text = knn_text_argument(job, cursor->arguments[ARGUMENT_S], "source S");
  if (!text || !read_settings(job, &settings, cursor->arguments)) return work;
  knn_settings_apply(job, &settings);
  if (!load(work, text, &settings) || !work->dataset.ids.count) return work;
  work->projections = knn_snapshot_project(&job->ctx, &work->dataset.snapshot, &settings.engine);
  knn_snapshot_free(&job->ctx, &work->dataset.snapshot);
  if (work->projections)
    knn_partitions_cut(&job->ctx, &work->partitions, &settings.engine, work->projections,
                       work->dataset.ids.count);
  return work;
}

static int partitions_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count,
                             sqlite3_value **values) {
  (void)unused;
  knn_span_cursor *cursor = (knn_span_cursor *)base;
  cursor->rest.count = 0;
  int code = knn_cursor_bind(&cursor->base, plan, values);
  if (code != SQLITE_OK) return code;
  if (!cursor->base.work) cursor->base.work = start_work(&cursor->base);
  partitions_work *work = cursor->base.work;
  if (!work) return SQLITE_NOMEM;
  knn_dataset *dataset = &work->dataset;
  knn_value wanted;
  if (knn_lookup_column(plan) < 0)
    cursor->rest = (knn_span){NULL, 0, dataset->ids.count};
  else if (knn_ok(&work->job.ctx) && knn_value_read(&work->job, values[count - 1], &wanted) &&
           knn_id_matches(&work->job, &dataset->finder, &dataset->ids, &wanted,
                          knn_lookup_collation(plan), &work->matches))
    cursor->rest = (knn_span){work->matches.items, 0, work->matches.count};
  return knn_cursor_result(&cursor->base, &work->job);
}

static int partitions_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column) {
  const knn_span_cursor *cursor = (knn_span_cursor *)base;
  partitions_work *work = cursor->base.work;
  uint32_t row = knn_span_row(cursor->rest, 0);
  uint32_t part = work->partitions.parts[row];
  const knn_partition *partition = &work->partitions.list.items[part];
  switch (column) {
  case COLUMN_S_ID: knn_ids_result(&work->job.ctx, &work->dataset.ids, row, call); break;
  case COLUMN_PROJECTION: sqlite3_result_double(call, work->projections[row]); break;
  case COLUMN_PART: sqlite3_result_int64(call, part); break;
  case COLUMN_LOW: sqlite3_result_double(call, partition->low); break;
  case COLUMN_HIGH: sqlite3_result_double(call, partition->high); break;
  case COLUMN_LEVEL: sqlite3_result_int64(call, partition->level); break;
  default: knn_cursor_echo(&cursor->base, call, column);
  }
  return knn_cursor_result(&cursor->base, &work->job);
}

const knn_table_function knn_partitions_function = {
    .name = "knn_partitions",
    .usage = "knn_partitions(S, strategy [, options])",
    .schema = "CREATE TABLE x(s_id, projection REAL, part INTEGER, low REAL, high REAL, "
              "level INTEGER, knn_s HIDDEN, knn_strategy HIDDEN, knn_options HIDDEN)",
    .columns = COLUMN_COUNT,
    .arguments = ARGUMENT_COUNT,
    .required = ARGUMENT_OPTIONS,
    .cursor_size = sizeof(knn_span_cursor),
    .free_work = free_work,
    .module = {KNN_TABLE_METHODS, KNN_SPAN_METHODS, .xBestIndex = partitions_plan,
               .xFilter = partitions_filter, .xColumn = partitions_column}};
