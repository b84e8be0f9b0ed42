/* Finished neighbour lists, and the one place that decides their order. */
#ifndef KNN_BASE_NEAREST_H
#define KNN_BASE_NEAREST_H

#include "base/context.h"
#include "base/problem.h"

/* Up to this length a list is kept sorted; a longer one is a heap with the worst on top. */
#define KNN_SHORT_LIST 32

typedef struct __attribute__((packed, aligned(4))) knn_neighbour {
  double distance;
  uint32_t position; /* in S */
} knn_neighbour;

/* The best rows offered so far for one row of R: by distance, then the twin, then by position.
 * Rows that the twin rule, `radius` or `min_distance` exclude are refused; groups are the
 * caller's to check. Each row may be offered once. */
typedef struct knn_nearest {
  const knn_options *options;
  knn_neighbour *items; /* the caller's, with room for `limit` */
  size_t count, limit;
  uint32_t twin;
  double reach; /* nothing farther than this can get in */
} knn_nearest;

knn_nearest knn_nearest_start(const knn_options *options, uint32_t twin, knn_neighbour *items,
                              size_t limit);

void knn_nearest_insert(knn_nearest *nearest, double distance, uint32_t position);

static inline void knn_nearest_offer(knn_nearest *nearest, double distance, uint32_t position) {
  if (distance <= nearest->reach) knn_nearest_insert(nearest, distance, position);
}

/* Sorts the items, nearest first, and returns their count, or 0 if the job fails meanwhile. Offer
 * nothing afterwards. */
size_t knn_nearest_finish(knn_context *ctx, int worker, knn_nearest *nearest);

/* The lists of `count` consecutive rows of R. All zero is an empty batch. */
typedef struct knn_batch {
  size_t first, count;
  size_t *starts; /* list i has room from items[starts[i]] to items[starts[i + 1]] */
  uint32_t *lengths;
  knn_neighbour *items;
  size_t starts_capacity, lengths_capacity, items_capacity;
} knn_batch;

/* Makes `count` empty lists, each with `room` items, or with rooms[i] if `rooms` is given. */
bool knn_batch_reset(knn_context *ctx, knn_batch *batch, size_t first, size_t count, size_t room,
                     const uint32_t *rooms);

static inline knn_neighbour *knn_batch_list(const knn_batch *batch, size_t i) {
  return batch->items + batch->starts[i];
}

void knn_batch_free(knn_batch *batch);

#endif
