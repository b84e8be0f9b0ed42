#include "sqlite/search_reader.h"

#include "base/memory.h"
#include "scan/measure.h"
#include "sqlite/cache.h"

typedef struct search_reader {
  knn_search_run *run;
  knn_source *source;
  sqlite3_value *argument;
  uint64_t patience;
  knn_groups groups;
  bool found; /* the row that the point names */
  bool streaming;
  knn_probe probe; /* not set if the point has no neighbours */
} search_reader;

static bool take_named_row(knn_job *job, void *state, const knn_source_row *row) {
  search_reader *in = state;
  knn_point *point = &in->run->point;
  in->found = knn_value_equal(&row->id, &point->value, KNN_BINARY);
  if (!in->found || !row->vector) return !in->found;
  void *room = knn_point_room(job, point, row->shape);
  if (room) memcpy(room, row->vector, knn_shape_bytes(row->shape));
  if (row->group.type != SQLITE_NULL)
    knn_group_number(job, &in->groups, &row->group, &point->query.group);
  return false;
}

static bool find_named_row(search_reader *in, knn_shape shape) {
  knn_job *job = &in->run->job;
  const knn_settings *settings = &in->run->settings;
  if (in->source->kind != KNN_SOURCE_TABLE) return false;
  knn_source named = *in->source;
  named.rows = knn_job_prepare(
      job, "SELECT t.\"%w\", t.\"%w\", t.\"%w\" FROM \"%w\".\"%w\" AS t WHERE t.\"%w\" = ?",
      named.id_column, named.vector_column,
      *settings->group_by ? settings->group_by : named.id_column, named.schema, named.table,
      named.id_column);
  if (!named.rows) return false;
  named.text = sqlite3_sql(named.rows);
  named.shape = shape;
  if (named.group_index >= 0) named.group_index = KNN_VECTOR_INDEX + 1;
  int code = sqlite3_bind_value(named.rows, 1, in->argument);
  if (code != SQLITE_OK) knn_job_sql_failed(job, code);
  knn_source_read(job, &named, settings, shape.type, take_named_row, in);
  sqlite3_finalize(named.rows);
  return in->found && knn_ok(&job->ctx);
}

/* The list grows with the rows, since k may be far more than there are. */
static bool offer(search_reader *in, const void *vector, size_t position) {
  knn_search_run *run = in->run;
  knn_nearest *answer = &run->answer;
  if (!in->probe.values) return true;
  if (answer->count == run->answer_capacity &&
      !knn_reserve(&run->job.ctx, &answer->items, &run->answer_capacity, answer->count + 1,
                   sizeof *answer->items))
    return false;
  knn_nearest_offer(answer, knn_measure(&in->probe, vector), (uint32_t)position);
  return true;
}

/* Measures the rows kept so far, and lets go of them. */
static bool start_streaming(search_reader *in, const knn_source_row *row) {
  knn_search_run *run = in->run;
  knn_context *ctx = &run->job.ctx;
  knn_dataset *dataset = &run->corpus->dataset;
  const knn_options *options = &run->settings.engine;
  const knn_query *query = &run->point.query;
  knn_value first_id = row->id;
  knn_rows kept;
  if (options->metric == KNN_NPSIM || !knn_snapshot_rows(&dataset->snapshot, &kept) ||
      (kept.count && !knn_ids_get(ctx, &dataset->ids, 0, &first_id)) ||
      !knn_point_read(&run->job, &run->point, in->argument, &run->settings, row->shape,
                      &first_id) ||
      (run->point.is_id && (kept.count || !find_named_row(in, row->shape))))
    return false;
  run->answer =
      knn_nearest_start(options, KNN_NO_ROW, run->answer.items, knn_min(options->k, KNN_MAX_ROWS));
  if (query->vector && knn_probe_init(ctx, &in->probe, query->kernel, options->metric, row->shape))
    knn_probe_set(&in->probe, query->type, query->vector);
  for (size_t i = 0; i < kept.count && knn_ok(ctx); i++) offer(in, knn_row(&kept, i), i);
  knn_spool_free(ctx, &dataset->snapshot.vectors);
  return true;
}

static bool measure_row(search_reader *in, const knn_source_row *row, const uint32_t *group) {
  knn_search_run *run = in->run;
  size_t position = run->corpus->dataset.snapshot.count++;
  if (run->point.is_id && knn_value_equal(&row->id, &run->point.value, KNN_BINARY))
    run->answer.twin = (uint32_t)position;
  knn_rows one = {.groups = group};
  return !knn_group_allows(run->answer.options, run->point.query.group, &one, 0) ||
         offer(in, row->vector, position);
}

/* The cache gives way as the rows come in. */
static bool keep_row(knn_search_run *run, const knn_source_row *row, const uint32_t *group) {
  knn_context *ctx = &run->job.ctx;
  knn_snapshot *snapshot = &run->corpus->dataset.snapshot;
  if (!snapshot->count) knn_settings_apply(&run->job, &run->settings);
  uint64_t before = ctx->spooled;
  if (!knn_snapshot_add(ctx, snapshot, row->vector, group)) return false;
  if (ctx->spooled > before)
    knn_cache_trim(run->job.connection, NULL, knn_left(ctx->memory, ctx->spooled));
  return true;
}

static bool take_row(knn_job *job, void *state, const knn_source_row *row, const uint32_t *group) {
  search_reader *in = state;
  uint64_t kept = in->run->corpus->dataset.snapshot.vectors.size;
  if (kept + knn_shape_bytes(row->shape) > in->patience) {
    in->patience = UINT64_MAX;
    in->streaming = start_streaming(in, row);
    if (!knn_ok(&job->ctx)) return false;
  }
  return in->streaming ? measure_row(in, row, group) : keep_row(in->run, row, group);
}

bool knn_search_read(knn_search_run *run, knn_source *source, sqlite3_value *point,
                     uint64_t patience) {
  knn_job *job = &run->job;
  search_reader in = {.run = run, .source = source, .argument = point, .patience = patience};
  if (knn_groups_start(job, &in.groups, source, source) &&
      knn_dataset_read(job, &run->corpus->dataset, source, &run->settings, source->shape.type,
                       &in.groups, take_row, &in)) {
    run->corpus->loaded = !in.streaming;
    if (in.streaming) knn_nearest_finish(&job->ctx, 0, &run->answer);
  }
  knn_groups_free(&job->ctx, &in.groups);
  knn_probe_free(&in.probe);
  run->corpus->spooled = job->ctx.spooled;
  return knn_ok(&job->ctx);
}
