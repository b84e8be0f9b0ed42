#include "scan/lists.h"

#include "base/memory.h"

#define SORTED_UPPERS ((size_t)64)
#define ROOMY_BYTES ((size_t)64 << 20)
#define ROWS_PER_TASK ((size_t)4096)

/* A list of this many has room for k and for enough more that it is seldom tidied. */
static size_t needed_capacity(size_t k) {
  return 2 * k + 4;
}

/* Past this the bounds are too loose to be worth waiting on. */
static size_t useful_capacity(const knn_lists *lists) {
  return 4 * lists->limit + 48;
}

static size_t header_bytes(size_t tracked) {
  return knn_round_up(offsetof(knn_list, uppers) + tracked * sizeof(float), 8);
}

size_t knn_lists_bytes_for(size_t k) {
  return knn_round_up(header_bytes(k) + needed_capacity(k) * sizeof(knn_candidate), KNN_LINE) +
         KNN_LINE;
}

static knn_candidate *inner_room(const knn_lists *lists, knn_list *list) {
  return (knn_candidate *)(void *)((uint8_t *)list + header_bytes(lists->tracked));
}

void knn_lists_init(knn_lists *lists, knn_context *ctx, const knn_problem *problem,
                    const knn_coder *coder) {
  size_t limit = knn_list_limit(problem);
  bool seldom_full = limit == problem->s.count ||
                     (isfinite(problem->options.radius) && limit > KNN_LARGEST_K_UNDER_RADIUS);
  *lists = (knn_lists){.ctx = ctx,
                       .problem = problem,
                       .coder = coder,
                       .limit = limit,
                       .tracked = seldom_full ? 0 : limit,
                       .floor = knn_coder_key(coder, problem->options.min_distance)};
  lists->list_bytes = seldom_full ? KNN_LINE : knn_lists_bytes_for(limit);
  /* The line beyond what a list needs saves time, but adds up. */
  if (!seldom_full && problem->r.count * lists->list_bytes > ROOMY_BYTES)
    lists->list_bytes -= KNN_LINE;
  lists->room = (lists->list_bytes - header_bytes(lists->tracked)) / sizeof(knn_candidate);
}

static void empty_list(knn_lists *lists, size_t row, float reach) {
  knn_list *list = knn_lists_row(lists, row);
  atomic_store_explicit(&list->count, 0, memory_order_relaxed);
  for (size_t j = 0; j < lists->tracked; j++) list->uppers[j] = INFINITY;
  knn_lists_set_reach(lists, row, reach);
}

void knn_lists_forget(knn_lists *lists, size_t row) {
  empty_list(lists, row, knn_coder_key(lists->coder, lists->problem->options.radius));
}

static void clear_lists(void *job, size_t item, int worker) {
  (void)worker;
  knn_lists *lists = job;
  float reach = knn_coder_key(lists->coder, lists->problem->options.radius);
  size_t end = lists->first + knn_min((item + 1) * ROWS_PER_TASK, lists->count);
  for (size_t row = lists->first + item * ROWS_PER_TASK; row < end; row++) {
    knn_list *list = knn_lists_row(lists, row);
    list->capacity = (uint32_t)lists->room;
    atomic_init(&list->candidates, inner_room(lists, list));
    empty_list(lists, row, reach);
  }
}

static void free_growth(knn_lists *lists, size_t end) {
  for (size_t i = lists->retired; lists->grown && i < end; i++) {
    knn_list *list = knn_lists_row(lists, lists->first + i);
    if (list->candidates == inner_room(lists, list)) continue;
    lists->spare += (int64_t)(list->capacity * sizeof(knn_candidate));
    knn_free(list->candidates);
  }
}

bool knn_lists_reset(knn_lists *lists, size_t first, size_t count, size_t spare) {
  free_growth(lists, lists->count);
  lists->count = lists->retired = 0;
  lists->grown = lists->overflowed = lists->repeats = lists->guessed = false;
  /* A window of about the last one's size keeps its memory, which is slow to touch afresh. */
  if (count > lists->slots || count < lists->slots / 2) {
    knn_lists_free(lists);
    lists->slab = knn_alloc(lists->ctx, count, lists->list_bytes);
    lists->reach = knn_alloc(lists->ctx, count, sizeof *lists->reach);
    lists->slots = count;
  }
  if (!knn_ok(lists->ctx)) return false;
  lists->first = first;
  lists->count = count;
  lists->spare = (int64_t)spare;
  return knn_parallel(lists->ctx, knn_divide_up(count, ROWS_PER_TASK),
                      0.1 * (double)(count * lists->list_bytes), clear_lists, lists);
}

void knn_lists_tighten(knn_lists *lists, size_t row, float key) {
  knn_lists_set_reach(lists, row, fminf(knn_lists_reach(lists, row), key));
}

void knn_lists_restrict(knn_lists *lists, size_t row, double distance) {
  knn_lists_tighten(lists, row, knn_coder_key(lists->coder, distance));
}

/* Puts `upper` in the place of the largest. A short heap is kept fully sorted, without a branch. */
static void replace_largest(float *uppers, size_t count, float upper) {
  size_t hole = 0;
  if (count <= SORTED_UPPERS) {
    for (; hole + 1 < count; hole++) {
      float lesser = uppers[hole] < upper ? uppers[hole] : upper;
      uppers[hole] = uppers[hole + 1] > lesser ? uppers[hole + 1] : lesser;
    }
    uppers[hole] = uppers[hole] < upper ? uppers[hole] : upper;
    return;
  }
  for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
    if (child + 1 < count) child += uppers[child + 1] > uppers[child];
    if (uppers[child] <= upper) break;
    uppers[hole] = uppers[child];
  }
  uppers[hole] = upper;
}

static size_t drop_out_of_reach(knn_lists *lists, size_t row) {
  knn_list *list = knn_lists_row(lists, row);
  size_t count = knn_candidates_within(list->candidates, list->count, knn_lists_reach(lists, row));
  atomic_store_explicit(&list->count, (uint32_t)count, memory_order_relaxed);
  return count;
}

static knn_nearest measure_list(knn_lists *lists, knn_refiner *refiner, size_t row,
                                knn_neighbour *items, size_t limit) {
  const knn_problem *problem = lists->problem;
  knn_list *list = knn_lists_row(lists, row);
  size_t count = drop_out_of_reach(lists, row);
  knn_nearest nearest =
      knn_nearest_start(&problem->options, knn_twin_of(problem, row), items, limit);
  knn_probe_set(&refiner->probe, problem->r.shape.type, knn_row(&problem->r, row));
  knn_refine(refiner, list->candidates, count, &nearest);
  return nearest;
}

/* Makes the list just these sorted neighbours, whose keys are now known exactly. */
static void keep_only(knn_lists *lists, size_t row, const knn_neighbour *items, size_t count) {
  knn_list *list = knn_lists_row(lists, row);
  knn_candidate *candidates = list->candidates;
  for (size_t i = 0; i < count; i++)
    candidates[i] =
        (knn_candidate){knn_coder_key(lists->coder, items[i].distance), items[i].position};
  for (size_t i = 0; i < lists->tracked; i++)
    list->uppers[lists->tracked - 1 - i] = i < count ? candidates[i].lower : INFINITY;
  atomic_store_explicit(&list->count, (uint32_t)count, memory_order_relaxed);
  if (count == lists->limit) knn_lists_restrict(lists, row, items[count - 1].distance);
}

static void cut_to_nearest(knn_lists *lists, knn_refiner *refiner, size_t row) {
  knn_neighbour *items = knn_alloc(lists->ctx, lists->limit, sizeof *items);
  if (!items) return;
  knn_nearest nearest = measure_list(lists, refiner, row, items, lists->limit);
  keep_only(lists, row, items, knn_nearest_finish(lists->ctx, refiner->worker, &nearest));
  knn_free(items);
}

static bool grow(knn_lists *lists, knn_list *list) {
  size_t capacity = knn_min(2 * (size_t)list->capacity, UINT32_MAX);
  bool inner = list->candidates == inner_room(lists, list);
  size_t added = (capacity - (inner ? 0 : list->capacity)) * sizeof(knn_candidate);
  if (inner) added += 2 * KNN_LINE; /* what the allocator keeps */
  if (lists->count > 1 && atomic_fetch_sub(&lists->spare, (int64_t)added) <= 0) return false;
  knn_candidate *larger =
      knn_resize(lists->ctx, inner ? NULL : list->candidates, capacity, sizeof *larger);
  if (!larger) return false;
  if (inner) memcpy(larger, list->candidates, list->count * sizeof *larger);
  list->candidates = larger;
  list->capacity = (uint32_t)capacity;
  lists->grown = true;
  return true;
}

/* Drops what the reach rules out; if the list stays crowded, grows it or measures it. */
static void make_room(knn_lists *lists, knn_refiner *refiner, size_t row) {
  knn_list *list = knn_lists_row(lists, row);
  size_t count = drop_out_of_reach(lists, row);
  if (count < list->capacity - list->capacity / 4) return;
  /* Many lists can fill at the same moment, and either remedy may take milliseconds. */
  if (!knn_poll(lists->ctx, refiner->worker)) return;
  if (list->capacity < useful_capacity(lists) && grow(lists, list)) return;
  if (count < list->capacity - list->capacity / 8) return;
  if (list->capacity >= needed_capacity(lists->limit))
    cut_to_nearest(lists, refiner, row);
  else
    lists->overflowed = true;
}

static bool holds(const knn_candidate *candidates, size_t count, uint32_t position) {
  uint32_t found = 0;
  for (size_t i = 0; i < count; i++) found |= candidates[i].position == position;
  return found;
}

static void add_locked(knn_lists *lists, knn_refiner *refiner, uint32_t row, uint32_t position,
                       knn_bounds bounds) {
  knn_list *list = knn_lists_row(lists, row);
  if (lists->repeats && holds(list->candidates, list->count, position)) return;
  if (list->count == list->capacity) make_room(lists, refiner, row);
  uint32_t count = list->count;
  if (count == list->capacity) return;
  list->candidates[count] = (knn_candidate){bounds.lower, position};
  atomic_store_explicit(&list->count, count + 1, memory_order_relaxed);
  if (lists->guessed) return; /* upper bounds seldom improve on a guess */
  /* A pair that might be under min_distance must not tighten the reach. */
  if (!lists->tracked || bounds.upper >= list->uppers[0] || bounds.lower <= lists->floor) return;
  replace_largest(list->uppers, lists->tracked, bounds.upper);
  if (list->uppers[0] < knn_lists_reach(lists, row))
    knn_lists_set_reach(lists, row, list->uppers[0]);
}

void knn_lists_add(knn_lists *lists, knn_refiner *refiner, uint32_t row, uint32_t position,
                   knn_bounds bounds) {
  if (bounds.upper < lists->floor || bounds.lower > knn_lists_reach(lists, row)) return;
  knn_lock *lock = &knn_lists_row(lists, row)->lock;
  knn_lock_take(lock);
  add_locked(lists, refiner, row, position, bounds);
  knn_lock_release(lock);
}

size_t knn_lists_length_limit(const knn_lists *lists, size_t row) {
  if (lists->guessed) return lists->limit;
  return knn_min(lists->limit, (size_t)knn_lists_row(lists, row)->count + 1);
}

size_t knn_lists_finish(knn_lists *lists, knn_refiner *refiner, size_t row, knn_neighbour *out) {
  const knn_problem *problem = lists->problem;
  knn_nearest nearest = measure_list(lists, refiner, row, out, knn_lists_length_limit(lists, row));
  knn_measure_twin(&refiner->probe, problem, row, &nearest);
  return knn_nearest_finish(lists->ctx, refiner->worker, &nearest);
}

void knn_lists_retire(knn_lists *lists, size_t end) {
  free_growth(lists, end - lists->first);
  lists->retired = end - lists->first;
  knn_discard(lists->slab, lists->retired * lists->list_bytes);
}

void knn_lists_free(knn_lists *lists) {
  free_growth(lists, lists->count);
  knn_free(lists->slab);
  knn_free(lists->reach);
  lists->slab = NULL;
  lists->reach = NULL;
  lists->count = lists->retired = lists->slots = 0;
}
