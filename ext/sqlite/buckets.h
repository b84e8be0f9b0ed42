/* A map from 32-bit keys to any number of values, filled once and then read, within the memory
 * budget. The low bits of the keys should be evenly spread. */
#ifndef KNN_SQLITE_BUCKETS_H
#define KNN_SQLITE_BUCKETS_H

#include "base/shelf.h"

typedef struct __attribute__((packed, aligned(4))) knn_entry {
  uint32_t key;
  uint64_t value;
} knn_entry;

/* All zero is empty. */
typedef struct knn_buckets {
  size_t count; /* a power of two once sealed, and 0 until then */
  knn_shelf added, ends, entries;
} knn_buckets;

static inline bool knn_buckets_add(knn_context *ctx, knn_buckets *buckets, uint32_t key,
                                   uint64_t value) {
  knn_entry entry = {key, value};
  return knn_spool_append(ctx, &buckets->added.spool, &entry, sizeof entry);
}

/* Ends the adding. `keys` is about how many different keys there are. */
bool knn_buckets_seal(knn_context *ctx, knn_buckets *buckets, size_t keys);

/* The bucket that holds all of `key`'s entries, in the order they were added, among those of other
 * keys. Valid until the next call. The keys below `count` visit each bucket once. */
bool knn_buckets_find(knn_context *ctx, knn_buckets *buckets, uint32_t key,
                      const knn_entry **entries, size_t *count);

/* Leaves it empty. */
void knn_buckets_free(knn_context *ctx, knn_buckets *buckets);

#endif
