/* A source's vectors as they were when it was read, in memory or in temporary files. */
#ifndef KNN_JOIN_SNAPSHOT_H
#define KNN_JOIN_SNAPSHOT_H

#include "base/spool.h"
#include "base/vector.h"

/* Starts all zero; set `shape` before the first row. */
typedef struct knn_snapshot {
  knn_shape shape; /* as kept */
  bool narrowed;   /* the source has f32, but every value fits in a byte, so it is kept as u8 */
  size_t count;
  knn_spool vectors;
  knn_spool groups; /* a uint32_t per row, or empty */
} knn_snapshot;

/* Appends a vector that has passed knn_vector_check() and, under cosine, is not zero. Rows that
 * take no part in the join are not added. Either every row has a `group` or none has.
 * A narrowed snapshot takes f32, and is widened if it must be. */
bool knn_snapshot_add(knn_context *ctx, knn_snapshot *snapshot, const void *vector,
                      const uint32_t *group);

/* Undoes narrowing, if there is any. */
bool knn_snapshot_widen(knn_context *ctx, knn_snapshot *snapshot);

/* Points `rows` at the snapshot; false, with no error, if part of it is in a file. */
bool knn_snapshot_rows(const knn_snapshot *snapshot, knn_rows *rows);

void knn_snapshot_free(knn_context *ctx, knn_snapshot *snapshot);

#endif
