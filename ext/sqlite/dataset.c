#include "sqlite/dataset.h"

typedef struct loader {
  knn_dataset *dataset;
  knn_groups *groups;
  knn_vector_sink *sink;
  void *state;
  bool ascending; /* the ids so far are ascending integers, so none repeats */
  int64_t last;
} loader;

static bool keep_row(knn_job *job, void *state, const knn_source_row *row) {
  loader *load = state;
  knn_dataset *dataset = load->dataset;
  load->ascending &= row->id.type == SQLITE_INTEGER && row->id.integer > load->last;
  load->last = row->id.integer;
  if (!row->vector) return knn_ids_add(&job->ctx, &dataset->skipped, &row->id);
  uint32_t group;
  bool grouped = row->group.type != SQLITE_NULL;
  dataset->snapshot.shape.dimensions = row->shape.dimensions;
  return (!grouped || knn_group_number(job, load->groups, &row->group, &group)) &&
         load->sink(job, load->state, row, grouped ? &group : NULL) &&
         knn_ids_add(&job->ctx, &dataset->ids, &row->id);
}

static bool keep_vector(knn_job *job, void *snapshot, const knn_source_row *row,
                        const uint32_t *group) {
  return knn_snapshot_add(&job->ctx, snapshot, row->vector, group);
}

bool knn_dataset_load(knn_job *job, knn_dataset *dataset, knn_source *source,
                      const knn_settings *settings, knn_type type, knn_groups *groups) {
  return knn_dataset_read(job, dataset, source, settings, type, groups, keep_vector,
                          &dataset->snapshot);
}

bool knn_dataset_read(knn_job *job, knn_dataset *dataset, knn_source *source,
                      const knn_settings *settings, knn_type type, knn_groups *groups,
                      knn_vector_sink *sink, void *state) {
  loader load = {dataset, groups, sink, state, .ascending = true, .last = INT64_MIN};
  dataset->snapshot.shape.type = dataset->snapshot.narrowed ? KNN_U8 : type;
  if (!knn_source_read(job, source, settings, type, keep_row, &load)) return false;
  dataset->snapshot.shape.dimensions = source->shape.dimensions;
  knn_literal repeated;
  if (!source->unique_ids && !load.ascending &&
      knn_ids_repeat(job, (knn_ids *[]){&dataset->ids, &dataset->skipped}, &repeated))
    return knn_source_refuse(job, source, "id %s is repeated", repeated.text);
  return knn_ok(&job->ctx);
}

void knn_dataset_free(knn_context *ctx, knn_dataset *dataset) {
  knn_snapshot_free(ctx, &dataset->snapshot);
  knn_ids_free(ctx, &dataset->ids);
  knn_ids_free(ctx, &dataset->skipped);
  knn_id_finder_free(ctx, &dataset->finder);
}
