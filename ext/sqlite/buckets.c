/* A counting sort, which passes over the entries once for each run of buckets that fits in
 * memory. */
#include "sqlite/buckets.h"

#include <string.h>

#include "base/memory.h"

#define CHUNK_ENTRIES ((size_t)4096)
#define LEAST_MEMORY ((size_t)256 << 10)

typedef struct sorter {
  knn_context *ctx;
  knn_buckets *buckets;
  uint64_t total;
  uint64_t *places; /* where each bucket's next entry goes, and at last where it ends */
  knn_entry *sorted;
  size_t capacity;
} sorter;

/* Moves the places of `count` buckets past their entries. If `sorted` is given, the entries go
 * there, and it stands for the places from `base`. */
static bool pass(const sorter *sort, size_t first, size_t count, knn_entry *sorted, uint64_t base) {
  size_t mask = sort->buckets->count - 1;
  for (uint64_t done = 0; done < sort->total; done += CHUNK_ENTRIES) {
    size_t size = sort->total - done < CHUNK_ENTRIES ? (size_t)(sort->total - done) : CHUNK_ENTRIES;
    const knn_entry *chunk = knn_shelf_view(sort->ctx, &sort->buckets->added, done * sizeof *chunk,
                                            size * sizeof *chunk);
    if (!chunk || !knn_poll(sort->ctx, 0)) return false;
    for (size_t i = 0; i < size; i++) {
      size_t bucket = chunk[i].key & mask;
      if (bucket - first >= count) continue;
      uint64_t place = sort->places[bucket]++;
      if (sorted) sorted[place - base] = chunk[i];
    }
  }
  return true;
}

/* Filling at random would touch every fresh page between two polls. */
static bool make_room(sorter *sort, size_t entries) {
  size_t done = sort->capacity;
  if (!knn_reserve(sort->ctx, &sort->sorted, &sort->capacity, entries, sizeof(knn_entry)))
    return false;
  for (; done < entries && knn_poll(sort->ctx, 0); done += CHUNK_ENTRIES)
    memset(sort->sorted + done, 0, knn_min(CHUNK_ENTRIES, entries - done) * sizeof(knn_entry));
  return knn_ok(sort->ctx);
}

static bool sort_entries(sorter *sort, size_t room) {
  size_t count = sort->buckets->count;
  uint64_t *places = sort->places;
  if (!pass(sort, 0, count, NULL, 0)) return false;
  uint64_t start = 0;
  for (size_t i = 0; i <= count; i++) {
    uint64_t size = places[i];
    places[i] = start;
    start += size;
  }
  for (size_t first = 0, end; first < count; first = end) {
    uint64_t base = places[first];
    for (end = first + 1; end < count && places[end + 1] - base <= room;) end++;
    size_t size = (size_t)(places[end] - base);
    if (!make_room(sort, knn_max(size, sort->total < room ? 0 : room)) ||
        !pass(sort, first, end - first, sort->sorted, base) ||
        !knn_spool_append(sort->ctx, &sort->buckets->entries.spool, sort->sorted,
                          size * sizeof(knn_entry)))
      return false;
  }
  return knn_spool_append(sort->ctx, &sort->buckets->ends.spool, places, count * sizeof *places);
}

bool knn_buckets_seal(knn_context *ctx, knn_buckets *buckets, size_t keys) {
  size_t memory = knn_max((size_t)(ctx->memory / 5), LEAST_MEMORY);
  for (buckets->count = 1; buckets->count < keys / 4 && buckets->count * 32 < memory;)
    buckets->count *= 2;
  sorter sort = {.ctx = ctx,
                 .buckets = buckets,
                 .total = buckets->added.spool.size / sizeof(knn_entry),
                 .places = knn_alloc(ctx, buckets->count + 1, sizeof(uint64_t))};
  bool sealed = sort.places && sort_entries(&sort, memory / sizeof(knn_entry));
  knn_free(sort.places);
  knn_free(sort.sorted);
  knn_shelf_free(ctx, &buckets->added);
  return sealed;
}

bool knn_buckets_find(knn_context *ctx, knn_buckets *buckets, uint32_t key,
                      const knn_entry **entries, size_t *count) {
  uint64_t start;
  if (!knn_shelf_extent(ctx, &buckets->ends, key & (buckets->count - 1), &start, count))
    return false;
  if (!*count) return true;
  *entries =
      knn_shelf_view(ctx, &buckets->entries, start * sizeof(knn_entry), *count * sizeof(knn_entry));
  return *entries;
}

void knn_buckets_free(knn_context *ctx, knn_buckets *buckets) {
  knn_shelf_free(ctx, &buckets->added);
  knn_shelf_free(ctx, &buckets->ends);
  knn_shelf_free(ctx, &buckets->entries);
  buckets->count = 0;
}
