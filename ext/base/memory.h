/* Allocation for the engine: any size, any thread, aligned to a cache line. */
#ifndef KNN_BASE_MEMORY_H
#define KNN_BASE_MEMORY_H

#include "base/context.h"

#define KNN_HUGE_PAGE ((size_t)2 << 20)

/* `count` zeroed items of `size` bytes, or NULL with the error set. Never NULL for no items.
 * Large blocks take up memory only as they are touched. */
void *knn_alloc(knn_context *ctx, size_t count, size_t size);

/* Like realloc(): on failure `block` is left as it was. Added bytes are not zeroed. */
void *knn_resize(knn_context *ctx, void *block, size_t count, size_t size);

/* Makes the array at `*address` hold `count` items, growing `*capacity` geometrically. */
bool knn_reserve(knn_context *ctx, void *address, size_t *capacity, size_t count, size_t size);

/* Says that a block's first `size` bytes will not be used again, so they may be given back. */
void knn_discard(void *block, size_t size);

void knn_free(void *block);

static inline size_t knn_min(size_t a, size_t b) {
  return a < b ? a : b;
}

static inline size_t knn_max(size_t a, size_t b) {
  return a > b ? a : b;
}

/* What remains of a budget, which may be overspent. */
static inline size_t knn_left(size_t budget, size_t spent) {
  return budget > spent ? budget - spent : 0;
}

/* Starts to fetch the first page or less; the CPU follows a longer run by itself. */
static inline __attribute__((always_inline)) void knn_prefetch(const void *bytes, size_t size) {
  size = knn_min(size, 4096);
  for (size_t at = 0; at < size; at += 64) __builtin_prefetch((const char *)bytes + at);
  __builtin_prefetch((const char *)bytes + size - 1);
}

/* The built-in would fetch the line shared on baseline x86-64, and a write would wait again. */
static inline __attribute__((always_inline)) void knn_prefetch_to_write(const void *address) {
#ifdef __x86_64__
  __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

static inline size_t knn_divide_up(size_t value, size_t step) {
  return (value + step - 1) / step;
}

static inline size_t knn_round_up(size_t value, size_t step) {
  return knn_divide_up(value, step) * step;
}

#endif
