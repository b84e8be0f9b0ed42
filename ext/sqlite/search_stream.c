#include "sqlite/search_stream.h"

#include "base/memory.h"
#include "scan/measure.h"
#include "sqlite/reader.h"

typedef struct stream {
  knn_search_run *run;
  knn_groups *groups;
  knn_value first_id; /* only its type and size */
  bool found;         /* the row that the point names */
  knn_probe probe;
} stream;

static bool note_first_row(knn_job *job, void *state, const knn_source_row *row) {
  (void)job;
  if (row->vector) ((stream *)state)->first_id = row->id;
  return !row->vector;
}

static bool take_named_row(knn_job *job, void *state, const knn_source_row *row) {
  stream *search = state;
  knn_point *point = &search->run->point;
  search->found = knn_value_equal(&row->id, &point->value, KNN_BINARY);
  if (!search->found || !row->vector) return !search->found;
  void *room = knn_point_room(job, point, row->shape);
  if (room) memcpy(room, row->vector, knn_shape_bytes(row->shape));
  if (row->group.type != SQLITE_NULL)
    knn_group_number(job, search->groups, &row->group, &point->query.group);
  return false;
}

static bool find_named_row(stream *search, const knn_source *source, sqlite3_value *id) {
  knn_job *job = &search->run->job;
  const knn_settings *settings = &search->run->settings;
  knn_source named = *source;
  named.rows = knn_job_prepare(
      job, "SELECT t.\"%w\", t.\"%w\", t.\"%w\" FROM \"%w\".\"%w\" AS t WHERE t.\"%w\" = ?",
      source->id_column, source->vector_column,
      *settings->group_by ? settings->group_by : source->id_column, source->schema, source->table,
      source->id_column);
  if (!named.rows) return false;
  if (named.group_index >= 0) named.group_index = KNN_VECTOR_INDEX + 1;
  int code = sqlite3_bind_value(named.rows, 1, id);
  if (code != SQLITE_OK) knn_job_sql_failed(job, code);
  knn_source_read(job, &named, settings, source->shape.type, take_named_row, search);
  sqlite3_finalize(named.rows);
  return search->found && knn_ok(&job->ctx);
}

static bool measure_row(knn_job *job, void *state, const knn_source_row *row,
                        const uint32_t *group) {
  stream *search = state;
  knn_search_run *run = search->run;
  knn_nearest *answer = &run->answer;
  uint32_t position = (uint32_t)run->corpus->dataset.snapshot.count++;
  if (!search->probe.values) return true;
  if (run->point.is_id && knn_value_equal(&row->id, &run->point.value, KNN_BINARY))
    answer->twin = position;
  knn_rows one = {.groups = group};
  if (!knn_group_allows(answer->options, run->point.query.group, &one, 0)) return true;
  /* The list grows with the rows, since k may be far more than there are. */
  if (!knn_reserve(&job->ctx, &answer->items, &run->answer_capacity, answer->count + 1,
                   sizeof *answer->items))
    return false;
  knn_nearest_offer(answer, knn_measure(&search->probe, row->vector), position);
  return true;
}

bool knn_search_stream(knn_search_run *run, knn_source *source, knn_groups *groups,
                       sqlite3_value *point) {
  knn_job *job = &run->job;
  const knn_settings *settings = &run->settings;
  const knn_query *query = &run->point.query;
  knn_type type = source->shape.type;
  stream search = {.run = run, .groups = groups};
  if (!knn_source_read(job, source, settings, type, note_first_row, &search) ||
      !knn_point_read(job, &run->point, point, settings, source->shape, &search.first_id) ||
      (run->point.is_id && !find_named_row(&search, source, point)))
    return false;
  run->answer = knn_nearest_start(&settings->engine, KNN_NO_ROW, run->answer.items,
                                  knn_min(settings->engine.k, KNN_MAX_ROWS));
  if (query->vector && source->shape.dimensions &&
      knn_probe_init(&job->ctx, &search.probe, query->kernel, settings->engine.metric,
                     source->shape))
    knn_probe_set(&search.probe, query->type, query->vector);
  if (knn_dataset_read(job, &run->corpus->dataset, source, settings, type, groups, measure_row,
                       &search))
    knn_nearest_finish(&run->answer);
  knn_probe_free(&search.probe);
  return knn_ok(&job->ctx);
}
