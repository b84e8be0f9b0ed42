#include "base/sort.h"

#include "base/memory.h"
#include "base/random.h"

#define DIGIT_BITS 11
#define DIGITS ((uint32_t)1 << DIGIT_BITS)
#define ROWS_PER_POLL ((size_t)1 << 18)

static void sort_by_digit(knn_context *ctx, knn_span rows, const uint32_t *keys, int shift,
                          uint32_t *sorted) {
  uint32_t starts[DIGITS + 1] = {0};
  for (size_t i = 0; i < rows.count; i++) {
    if (i % ROWS_PER_POLL == 0 && !knn_poll(ctx, 0)) return;
    starts[(keys[knn_span_row(rows, i)] >> shift) % DIGITS + 1]++;
  }
  for (size_t digit = 0; digit < DIGITS; digit++) starts[digit + 1] += starts[digit];
  for (size_t i = 0; i < rows.count; i++) {
    if (i % ROWS_PER_POLL == 0 && !knn_poll(ctx, 0)) return;
    uint32_t row = knn_span_row(rows, i);
    sorted[starts[(keys[row] >> shift) % DIGITS]++] = row;
  }
}

uint32_t *knn_sort_by_key(knn_context *ctx, knn_span rows, const uint32_t *keys) {
  uint64_t used = 1;
  for (size_t i = 0; i < rows.count; i++) used |= keys[knn_span_row(rows, i)];
  uint32_t *sorted = NULL;
  for (int shift = 0; used >> shift && knn_ok(ctx); shift += DIGIT_BITS) {
    uint32_t *next = knn_alloc(ctx, rows.count, sizeof *next);
    if (next) sort_by_digit(ctx, rows, keys, shift, next);
    knn_free(sorted);
    sorted = next;
    rows = (knn_span){sorted, 0, rows.count};
  }
  if (knn_ok(ctx)) return sorted;
  knn_free(sorted);
  return NULL;
}

uint32_t *knn_sort_by_keys(knn_context *ctx, knn_span rows, const uint32_t *major,
                           const uint32_t *minor) {
  uint32_t *by_minor = knn_sort_by_key(ctx, rows, minor);
  if (!by_minor || !major) return by_minor;
  uint32_t *sorted = knn_sort_by_key(ctx, (knn_span){by_minor, 0, rows.count}, major);
  knn_free(by_minor);
  return sorted;
}

void knn_bucket_rows(knn_span rows, const uint32_t *keys, size_t each, size_t buckets,
                     size_t *starts, uint32_t *out) {
  for (size_t bucket = 0; bucket <= buckets; bucket++) starts[bucket] = 0;
  for (size_t at = 0; at < rows.count * each; at++) starts[keys[at]]++;
  for (size_t bucket = 0; bucket < buckets; bucket++) starts[bucket + 1] += starts[bucket];
  for (size_t i = rows.count; i-- > 0;) {
    uint32_t row = knn_span_row(rows, i);
    for (size_t at = i * each; at < (i + 1) * each; at++) out[--starts[keys[at]]] = row;
  }
}

size_t knn_count_below(knn_span sorted, const uint32_t *keys, uint64_t key) {
  size_t low = 0;
  for (size_t high = sorted.count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (keys[knn_span_row(sorted, middle)] < key)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* Moves the items below `pivot` to the front and returns their count. The comparisons of 64 items
 * are gathered as bits first, so no branch depends on one. */
static size_t partition(knn_context *ctx, int worker, uint64_t *items, size_t count,
                        uint64_t pivot) {
  size_t below = 0;
  for (size_t first = 0; first < count; first += 64) {
    if (first % ROWS_PER_POLL == ROWS_PER_POLL - 64 && !knn_poll(ctx, worker)) break;
    uint64_t marks = 0;
    for (size_t i = knn_min(count - first, 64); i-- > 0;)
      marks = 2 * marks + (items[first + i] < pivot);
    for (; marks; marks &= marks - 1) {
      uint64_t *found = &items[first + (size_t)__builtin_ctzll(marks)];
      uint64_t displaced = items[below];
      items[below++] = *found;
      *found = displaced;
    }
  }
  return below;
}

void knn_select_lowest(knn_context *ctx, int worker, uint64_t *items, size_t count, size_t wanted) {
  for (uint64_t draw = 0; wanted > 0 && wanted < count && knn_ok(ctx);) {
    uint64_t pivot = items[((knn_mix(++draw) >> 32) * count) >> 32];
    size_t below = partition(ctx, worker, items, count, pivot);
    if (below >= wanted) {
      count = below;
    } else {
      items += below;
      count -= below;
      wanted -= below;
    }
  }
}
