/* Columns of values as integer keys, which sort by radix and compare without a branch. */
#ifndef KNN_NPSIM_KEYS_H
#define KNN_NPSIM_KEYS_H

#include "base/context.h"
#include "base/vector.h"

#define KNN_KEY_ZERO ((uint64_t)1 << 63)

/* Keys are in the order of their values, and both zeros have one key. */
static inline uint64_t knn_key_of(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  uint64_t negative = -(bits >> 63);
  return KNN_KEY_ZERO + (((bits & ~KNN_KEY_ZERO) ^ negative) - negative);
}

static inline double knn_key_value(uint64_t key) {
  uint64_t below = (key >> 63) - 1;
  uint64_t bits = (((key - KNN_KEY_ZERO) ^ below) - below) | (below & KNN_KEY_ZERO);
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Reads `columns` columns from `first`, of every row: column c goes to keys[c * pitch] onward. */
void knn_keys_read(const knn_rows *rows, size_t first, size_t columns, uint64_t *keys,
                   size_t pitch);

/* A pitch for columns of `count` keys that keeps them out of each other's cache sets. */
static inline size_t knn_keys_pitch(size_t count) {
  return (count | 15) + 9;
}

/* Sorts at least one key. Returns whichever of the two arrays holds the result, or NULL if the job
 * was stopped. */
uint64_t *knn_keys_sort(knn_context *ctx, int worker, uint64_t *keys, uint64_t *spare,
                        size_t count);

#endif
