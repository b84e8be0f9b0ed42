#include "join/snapshot.h"

bool knn_snapshot_add(knn_context *ctx, knn_snapshot *snapshot, const void *vector,
                      const uint32_t *group) {
  if (snapshot->count == KNN_MAX_ROWS)
    return knn_fail(ctx, KNN_INVALID, "a source can have at most %u rows", KNN_MAX_ROWS);
  if (!knn_spool_append(ctx, &snapshot->vectors, vector, knn_shape_bytes(snapshot->shape)))
    return false;
  if (group && !knn_spool_append(ctx, &snapshot->groups, group, sizeof *group)) return false;
  snapshot->count++;
  return true;
}

bool knn_snapshot_rows(const knn_snapshot *snapshot, knn_rows *rows) {
  *rows = (knn_rows){.shape = snapshot->shape,
                     .count = snapshot->count,
                     .vectors = knn_spool_resident(&snapshot->vectors),
                     .groups = knn_spool_resident(&snapshot->groups)};
  return !snapshot->vectors.file && !snapshot->groups.file;
}

void knn_snapshot_free(knn_context *ctx, knn_snapshot *snapshot) {
  knn_spool_free(ctx, &snapshot->vectors);
  knn_spool_free(ctx, &snapshot->groups);
  snapshot->count = 0;
}
