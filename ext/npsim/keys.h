/* Values as integer keys, and their radix sort. */
#ifndef KNN_NPSIM_KEYS_H
#define KNN_NPSIM_KEYS_H

#include <string.h>

#include "base/context.h"

/* Keys are in the order of their values, and both zeros have this one. */
#define KNN_KEY_ZERO ((uint64_t)1 << 63)

static inline double knn_key_value(uint64_t key) {
  uint64_t below = (key >> 63) - 1;
  uint64_t bits = (((key - KNN_KEY_ZERO) ^ below) - below) | (below & KNN_KEY_ZERO);
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Sorts at least one key. Returns whichever of the two arrays holds the result, or NULL if the job
 * was stopped. */
uint64_t *knn_keys_sort(knn_context *ctx, int worker, uint64_t *keys, uint64_t *spare,
                        size_t count);

/* The same for the keys of `values`, which it overwrites. */
uint64_t *knn_keys_sort_values(knn_context *ctx, int worker, double *values, void *spare,
                               size_t count);

#endif
