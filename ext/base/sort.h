/* Ordering rows by a number. */
#ifndef KNN_BASE_SORT_H
#define KNN_BASE_SORT_H

#include <string.h>

#include "base/context.h"

/* Rows by position: order[first] to order[first + count - 1], or without `order` those numbers
 * themselves. */
typedef struct knn_span {
  const uint32_t *order;
  size_t first, count;
} knn_span;

static inline uint32_t knn_span_row(knn_span span, size_t i) {
  return span.order ? span.order[span.first + i] : (uint32_t)(span.first + i);
}

static inline knn_span knn_span_part(knn_span span, size_t first, size_t count) {
  return (knn_span){span.order, span.first + first, count};
}

/* The span's rows in a new array, ascending by keys[row]; equal keys keep their order. */
uint32_t *knn_sort_by_key(knn_context *ctx, knn_span rows, const uint32_t *keys);

/* The same by `major`, which may be NULL, and then by `minor`. */
uint32_t *knn_sort_by_keys(knn_context *ctx, knn_span rows, const uint32_t *major,
                           const uint32_t *minor);

/* Puts the span's row i in each of the buckets keys[i * each] to keys[i * each + each - 1]. Bucket
 * b is then out[starts[b]] up to out[starts[b + 1]], in the span's order. */
void knn_bucket_rows(knn_span rows, const uint32_t *keys, size_t each, size_t buckets,
                     size_t *starts, uint32_t *out);

/* How many of the sorted span's rows have a key below `key`. */
size_t knn_count_below(knn_span sorted, const uint32_t *keys, uint64_t key);

/* The part of the sorted span whose keys lie from `low` to `high`. */
static inline knn_span knn_keys_between(knn_span sorted, const uint32_t *keys, uint64_t low,
                                        uint64_t high) {
  size_t first = knn_count_below(sorted, keys, low);
  return knn_span_part(sorted, first, knn_count_below(sorted, keys, high + 1) - first);
}

/* A number that orders by `key`, and then by the `tag` in its low half. */
static inline uint64_t knn_keyed(float key, uint32_t tag) {
  uint32_t bits;
  memcpy(&bits, &key, sizeof bits);
  return (uint64_t)(bits ^ (-(bits >> 31) | 1U << 31)) << 32 | tag;
}

/* Moves the `wanted` lowest items to the front, in no order. The items all differ. */
void knn_select_lowest(knn_context *ctx, int worker, uint64_t *items, size_t count, size_t wanted);

#endif
