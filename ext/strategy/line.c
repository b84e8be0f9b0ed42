#include "strategy/line.h"

#include <string.h>

#include "base/memory.h"
#include "base/sort.h"

#define ROWS_PER_POLL ((size_t)1 << 18)

/* An integer that orders as the number does. */
static uint64_t sortable(double value) {
  const uint64_t sign = (uint64_t)1 << 63;
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return value < 0 ? ~bits : bits | sign;
}

bool knn_line_make(knn_context *ctx, knn_line *line, const double *projections, size_t count) {
  *line = (knn_line){.count = count};
  uint32_t *keys = knn_alloc(ctx, count, sizeof *keys);
  for (int shift = 0; shift < 64 && knn_ok(ctx); shift += 32) {
    for (size_t i = 0; i < count && (i % ROWS_PER_POLL || knn_poll(ctx, 0)); i++)
      keys[i] = (uint32_t)(sortable(projections[i]) >> shift);
    uint32_t *sorted = knn_sort_by_key(ctx, (knn_span){line->rows, 0, count}, keys);
    knn_free(line->rows);
    line->rows = sorted;
  }
  knn_free(keys);
  line->places = knn_alloc(ctx, count, sizeof *line->places);
  for (size_t i = 0; i < count && (i % ROWS_PER_POLL || knn_poll(ctx, 0)); i++)
    line->places[i] = projections[line->rows[i]];
  return knn_ok(ctx);
}

uint32_t knn_line_find(const knn_line *line, uint32_t first, uint32_t end, double place) {
  while (first < end) {
    uint32_t middle = first + (end - first) / 2;
    if (line->places[middle] < place)
      first = middle + 1;
    else
      end = middle;
  }
  return first;
}

void knn_line_free(knn_line *line) {
  knn_free(line->rows);
  knn_free(line->places);
  *line = (knn_line){0};
}

bool knn_partition_add(knn_context *ctx, knn_partition_list *list, knn_partition partition) {
  if (partition.first < partition.end &&
      knn_reserve(ctx, &list->items, &list->capacity, list->count + 1, sizeof partition))
    list->items[list->count++] = partition;
  return knn_poll(ctx, 0);
}
