/* A spool that is read in small pieces: in place while it is in memory, and through a window once
 * it is in a file, so that reading in order seldom reaches the file. */
#ifndef KNN_BASE_SHELF_H
#define KNN_BASE_SHELF_H

#include "base/spool.h"

/* All zero is empty. Append to `spool`, but never overwrite it. */
typedef struct knn_shelf {
  knn_spool spool;
  uint8_t *window;
  uint64_t offset;
  size_t size, capacity;
} knn_shelf;

const void *knn_shelf_fetch(knn_context *ctx, knn_shelf *shelf, uint64_t offset, size_t size);

/* At least one byte of what has been appended, valid until the next view or append. */
static inline const void *knn_shelf_view(knn_context *ctx, knn_shelf *shelf, uint64_t offset,
                                         size_t size) {
  return shelf->spool.file ? knn_shelf_fetch(ctx, shelf, offset, size)
                           : shelf->spool.buffer + offset;
}

/* For a shelf of uint64_t that say where each of some pieces ends: where piece `index` lies. */
bool knn_shelf_extent(knn_context *ctx, knn_shelf *ends, size_t index, uint64_t *start,
                      size_t *length);

/* Leaves it empty. */
void knn_shelf_free(knn_context *ctx, knn_shelf *shelf);

#endif
