#include "scan/refine.h"

#include <math.h>

#include "base/memory.h"

#define BISECTIONS 6
#define SORTED_STEP ((size_t)12)
#define BYTES_AHEAD ((size_t)2048)
#define BYTES_PER_POLL ((size_t)1 << 20)

bool knn_refiner_init(knn_context *ctx, knn_refiner *refiner, int worker, const knn_coder *coder,
                      const knn_rows *s) {
  *refiner = (knn_refiner){.ctx = ctx, .worker = worker, .coder = coder, .s = s};
  return knn_probe_init(ctx, &refiner->probe, coder->kernel, coder->metric, coder->shape);
}

/* A bit for each of the next 64 candidates that is within `reach`. Moving candidates by these bits
 * keeps each store's address from waiting on a load, which some CPUs pay dearly for. */
static uint64_t mark_within(const knn_candidate *candidates, size_t count, float reach) {
  uint64_t marks = 0;
  for (size_t i = knn_min(count, 64); i-- > 0;) marks = 2 * marks + (candidates[i].lower <= reach);
  return marks;
}

size_t knn_candidates_within(knn_candidate *candidates, size_t count, float reach) {
  size_t kept = 0;
  for (size_t first = 0; first < count; first += 64) {
    for (uint64_t marks = mark_within(candidates + first, count - first, reach); marks;
         marks &= marks - 1) {
      knn_candidate *found = &candidates[first + (size_t)__builtin_ctzll(marks)];
      knn_candidate displaced = candidates[kept];
      candidates[kept++] = *found;
      *found = displaced;
    }
  }
  return kept;
}

/* Moves `wanted` or a few more of the lowest bounds to the front, and returns how many. */
static size_t promote_likeliest(knn_candidate *candidates, size_t count, size_t wanted) {
  if (count <= wanted + 2) return count;
  float low = INFINITY;
  float high = -INFINITY;
  for (size_t i = 0; i < count; i++) {
    low = candidates[i].lower < low ? candidates[i].lower : low;
    high = candidates[i].lower > high ? candidates[i].lower : high;
  }
  for (int step = 0; step < BISECTIONS; step++) {
    float middle = (low + high) / 2;
    uint32_t below = 0;
    for (size_t i = 0; i < count; i++) below += candidates[i].lower <= middle;
    low = below < wanted ? middle : low;
    high = below < wanted ? high : middle;
  }
  return knn_candidates_within(candidates, count, high);
}

static void measure_all(knn_refiner *refiner, const knn_candidate *candidates, size_t count,
                        knn_nearest *nearest) {
  size_t row_bytes = knn_shape_bytes(refiner->s->shape);
  size_t ahead = knn_min(knn_divide_up(BYTES_AHEAD, row_bytes), 8);
  for (size_t i = 0, fetched = 0; i < count; i++) {
    if ((refiner->unpolled += row_bytes + KNN_LINE) > BYTES_PER_POLL) {
      refiner->unpolled = 0;
      if (!knn_poll(refiner->ctx, refiner->worker)) return;
    }
    for (; fetched < count && fetched <= i + ahead; fetched++)
      knn_prefetch(refiner->s->vectors + candidates[fetched].position * row_bytes, row_bytes);
    uint32_t position = candidates[i].position;
    knn_nearest_offer(nearest,
                      knn_measure(&refiner->probe, refiner->s->vectors + position * row_bytes),
                      position);
  }
}

/* The likeliest go first: their true distances give a tighter reach than their upper bounds did.
 * In order, they also join the list with few moves. */
void knn_refine(knn_refiner *refiner, knn_candidate *candidates, size_t count,
                knn_nearest *nearest) {
  bool sorted = count <= KNN_MOST_SORTED;
  size_t room = nearest->limit - nearest->count;
  if (sorted && (count > room || nearest->limit <= KNN_SHORT_LIST))
    refiner->coder->kernel->sort(candidates, count);
  size_t step = sorted ? knn_max(room, 1)
                       : promote_likeliest(candidates, count, nearest->limit + nearest->limit / 4);
  for (; count; step = sorted ? SORTED_STEP : count) {
    step = knn_min(step, count);
    measure_all(refiner, candidates, step, nearest);
    candidates += step;
    count = knn_candidates_within(candidates, count - step,
                                  knn_coder_key(refiner->coder, nearest->reach));
  }
}
