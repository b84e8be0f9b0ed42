/* Bytes that grow at the end. They stay in memory while all the context's spools fit in their
 * share of its budget, and move to a temporary file after that. For worker 0 only. */
#ifndef KNN_BASE_SPOOL_H
#define KNN_BASE_SPOOL_H

#include "base/context.h"

/* All zero is an empty spool. */
typedef struct knn_spool {
  uint64_t size;
  uint64_t filed; /* bytes before this offset are in the file, the rest in `buffer` */
  void *file;
  uint8_t *buffer;
  size_t capacity;
  size_t touched; /* so much of a large buffer has pages */
} knn_spool;

bool knn_spool_append(knn_context *ctx, knn_spool *spool, const void *bytes, size_t size);

/* These two stay within what has been appended. */
bool knn_spool_read(knn_context *ctx, const knn_spool *spool, uint64_t offset, void *bytes,
                    size_t size);
bool knn_spool_write(knn_context *ctx, knn_spool *spool, uint64_t offset, const void *bytes,
                     size_t size);

/* All the bytes, valid until the next append; NULL if the spool is in a file or empty. */
static inline void *knn_spool_resident(const knn_spool *spool) {
  return spool->file ? NULL : spool->buffer;
}

/* Moves the spool to a file now, to make room for something else. */
bool knn_spool_spill(knn_context *ctx, knn_spool *spool);

/* Leaves the spool empty. */
void knn_spool_free(knn_context *ctx, knn_spool *spool);

#endif
