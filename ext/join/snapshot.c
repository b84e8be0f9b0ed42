#include "join/snapshot.h"

#include "base/memory.h"

#define PIECE_ELEMENTS ((size_t)4096)

static bool finish_row(knn_context *ctx, knn_snapshot *snapshot, const uint32_t *group) {
  if (snapshot->count == KNN_MAX_ROWS)
    return knn_fail(ctx, KNN_INVALID, "a source can have at most %u rows", KNN_MAX_ROWS);
  if (group && !knn_spool_append(ctx, &snapshot->groups, group, sizeof *group)) return false;
  snapshot->count++;
  return true;
}

bool knn_snapshot_add(knn_context *ctx, knn_snapshot *snapshot, const void *vector,
                      const uint32_t *group) {
  size_t dimensions = snapshot->shape.dimensions;
  uint8_t bytes[PIECE_ELEMENTS];
  for (size_t done = 0; snapshot->narrowed; done += PIECE_ELEMENTS) {
    if (done >= dimensions) return finish_row(ctx, snapshot, group);
    size_t count = knn_min(PIECE_ELEMENTS, dimensions - done);
    bool fits = knn_floats_to_bytes((const uint8_t *)vector + done * sizeof(float), count, bytes);
    if (!(fits ? knn_spool_append(ctx, &snapshot->vectors, bytes, count)
               : knn_snapshot_widen(ctx, snapshot)))
      return false;
  }
  return knn_spool_append(ctx, &snapshot->vectors, vector, knn_shape_bytes(snapshot->shape)) &&
         finish_row(ctx, snapshot, group);
}

/* The start of an unfinished row is left behind. */
bool knn_snapshot_widen(knn_context *ctx, knn_snapshot *snapshot) {
  if (!snapshot->narrowed) return true;
  knn_spool narrow = snapshot->vectors;
  snapshot->vectors = (knn_spool){0};
  snapshot->shape.type = KNN_F32;
  snapshot->narrowed = false;
  ctx->spooled -= narrow.capacity; /* or it could crowd its own successor out of memory */
  uint8_t bytes[PIECE_ELEMENTS];
  float floats[PIECE_ELEMENTS];
  uint64_t total = (uint64_t)snapshot->count * snapshot->shape.dimensions;
  for (uint64_t done = 0; done < total && knn_poll(ctx, 0); done += PIECE_ELEMENTS) {
    size_t count = total - done < PIECE_ELEMENTS ? (size_t)(total - done) : PIECE_ELEMENTS;
    if (!knn_spool_read(ctx, &narrow, done, bytes, count)) break;
    knn_bytes_to_floats(bytes, count, floats);
    knn_spool_append(ctx, &snapshot->vectors, floats, count * sizeof *floats);
  }
  ctx->spooled += narrow.capacity;
  knn_spool_free(ctx, &narrow);
  return knn_ok(ctx);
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
