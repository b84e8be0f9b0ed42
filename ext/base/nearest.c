#include "base/nearest.h"

#include "base/memory.h"

#define MOST_BUCKETS ((size_t)1024)
#define ITEMS_PER_POLL ((size_t)1024)

static bool comes_before(knn_neighbour a, knn_neighbour b, uint32_t twin) {
  if (a.distance != b.distance) return a.distance < b.distance;
  return a.position == twin || (b.position != twin && a.position < b.position);
}

static void sink(knn_neighbour *heap, size_t count, size_t hole, knn_neighbour item,
                 uint32_t twin) {
  for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
    if (child + 1 < count) child += comes_before(heap[child], heap[child + 1], twin);
    if (!comes_before(item, heap[child], twin)) break;
    heap[hole] = heap[child];
  }
  heap[hole] = item;
}

static void make_heap(knn_neighbour *items, size_t count, uint32_t twin) {
  for (size_t i = count / 2; i-- > 0;) sink(items, count, i, items[i], twin);
}

/* Puts `item` in order among those before `hole`. */
static void slide_in(knn_neighbour *items, size_t hole, knn_neighbour item, uint32_t twin) {
  for (; hole > 0 && comes_before(item, items[hole - 1], twin); hole--)
    items[hole] = items[hole - 1];
  items[hole] = item;
}

static void insert_long(knn_nearest *nearest, knn_neighbour item) {
  if (nearest->count < nearest->limit) {
    nearest->items[nearest->count++] = item;
    if (nearest->count == nearest->limit) make_heap(nearest->items, nearest->count, nearest->twin);
  } else if (comes_before(item, nearest->items[0], nearest->twin)) {
    sink(nearest->items, nearest->count, 0, item, nearest->twin);
  }
  if (nearest->count == nearest->limit) nearest->reach = nearest->items[0].distance;
}

static void insert_short(knn_nearest *nearest, knn_neighbour item) {
  knn_neighbour *items = nearest->items;
  size_t hole = nearest->count;
  if (hole < nearest->limit) {
    nearest->count++;
  } else if (!comes_before(item, items[--hole], nearest->twin)) {
    return;
  }
  slide_in(items, hole, item, nearest->twin);
  if (nearest->count == nearest->limit) nearest->reach = items[nearest->count - 1].distance;
}

knn_nearest knn_nearest_start(const knn_options *options, uint32_t twin, knn_neighbour *items,
                              size_t limit) {
  return (knn_nearest){
      .options = options, .items = items, .limit = limit, .twin = twin, .reach = options->radius};
}

void knn_nearest_insert(knn_nearest *nearest, double distance, uint32_t position) {
  if (!nearest->limit || !knn_distance_allowed(nearest->options, distance)) return;
  if (position == nearest->twin && nearest->options->twin_rule == KNN_TWIN_EXCLUDED) return;
  knn_neighbour item = {distance, position};
  if (nearest->limit <= KNN_SHORT_LIST)
    insert_short(nearest, item);
  else
    insert_long(nearest, item);
}

static void sort_bucket(knn_context *ctx, int worker, knn_neighbour *items, size_t count,
                        uint32_t twin) {
  if (count <= KNN_SHORT_LIST) {
    for (size_t i = 1; i < count; i++) slide_in(items, i, items[i], twin);
    return;
  }
  if (!knn_poll(ctx, worker)) return;
  make_heap(items, count, twin);
  for (size_t left = count; left-- > 1 && (left % ITEMS_PER_POLL || knn_poll(ctx, worker));) {
    knn_neighbour last = items[left];
    items[left] = items[0];
    sink(items, left, 0, last, twin);
  }
}

/* Deals the items, in place, into equal stretches of distance; bucket b then ends at ends[b]. */
static void deal(knn_neighbour *items, size_t count, size_t buckets, uint32_t *ends) {
  double low = items[0].distance;
  double high = low;
  for (size_t i = 1; i < count; i++) {
    low = items[i].distance < low ? items[i].distance : low;
    high = items[i].distance > high ? items[i].distance : high;
  }
  double rate = ((double)buckets - 0.5) / (high - low + 0x1p-900);
  uint32_t next[MOST_BUCKETS];
  memset(ends, 0, buckets * sizeof *ends);
  for (size_t i = 0; i < count; i++) ends[(int)((items[i].distance - low) * rate)]++;
  for (size_t b = 0; b < buckets; b++) {
    next[b] = b ? ends[b - 1] : 0;
    ends[b] += next[b];
  }
  for (size_t b = 0; b < buckets; b++) {
    while (next[b] < ends[b]) {
      uint32_t from = next[b];
      knn_neighbour item = items[from];
      uint32_t place = next[(int)((item.distance - low) * rate)]++;
      items[from] = items[place];
      items[place] = item;
    }
  }
}

size_t knn_nearest_finish(knn_context *ctx, int worker, knn_nearest *nearest) {
  size_t count = nearest->count;
  if (nearest->limit <= KNN_SHORT_LIST || !count) return count;
  uint32_t ends[MOST_BUCKETS];
  size_t buckets = knn_min(count, MOST_BUCKETS);
  deal(nearest->items, count, buckets, ends);
  for (size_t b = 0, first = 0; b < buckets; first = ends[b++])
    sort_bucket(ctx, worker, nearest->items + first, ends[b] - first, nearest->twin);
  return knn_ok(ctx) ? count : 0;
}

bool knn_batch_reset(knn_context *ctx, knn_batch *batch, size_t first, size_t count, size_t room,
                     const uint32_t *rooms) {
  batch->first = first;
  batch->count = 0;
  if (!knn_reserve(ctx, &batch->starts, &batch->starts_capacity, count + 1, sizeof(size_t)) ||
      !knn_reserve(ctx, &batch->lengths, &batch->lengths_capacity, count, sizeof(uint32_t)))
    return false;
  batch->starts[0] = 0;
  for (size_t i = 0; i < count; i++) {
    batch->starts[i + 1] = batch->starts[i] + (rooms ? rooms[i] : room);
    batch->lengths[i] = 0;
  }
  if (!knn_reserve(ctx, &batch->items, &batch->items_capacity, batch->starts[count],
                   sizeof(knn_neighbour)))
    return false;
  batch->count = count;
  return true;
}

void knn_batch_free(knn_batch *batch) {
  knn_free(batch->starts);
  knn_free(batch->lengths);
  knn_free(batch->items);
  *batch = (knn_batch){0};
}
