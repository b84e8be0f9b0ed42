#include "scan/refine.h"

#include <math.h>

#include "base/memory.h"

#define BISECTIONS 6
#define BYTES_AHEAD ((size_t)2048)
#define ROWS_PER_POLL ((size_t)256)

size_t knn_candidates_within(knn_candidate *candidates, size_t count, float reach) {
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    knn_candidate candidate = candidates[i];
    candidates[kept] = candidate;
    kept += candidate.lower <= reach;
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
  size_t front = 0;
  for (size_t i = 0; i < count; i++) {
    knn_candidate candidate = candidates[i];
    candidates[i] = candidates[front];
    candidates[front] = candidate;
    front += candidate.lower <= high;
  }
  return front;
}

static void measure_all(knn_refiner *refiner, const knn_candidate *candidates, size_t count,
                        knn_nearest *nearest) {
  size_t row_bytes = knn_shape_bytes(refiner->s->shape);
  size_t ahead = knn_min(knn_divide_up(BYTES_AHEAD, row_bytes), 8);
  for (size_t i = 0, fetched = 0; i < count; i++) {
    if (i % ROWS_PER_POLL == ROWS_PER_POLL - 1 && !knn_poll(refiner->ctx, refiner->worker)) return;
    for (; fetched < count && fetched <= i + ahead; fetched++)
      knn_prefetch(refiner->s->vectors + candidates[fetched].position * row_bytes, row_bytes);
    uint32_t position = candidates[i].position;
    knn_nearest_offer(nearest,
                      knn_measure(&refiner->probe, refiner->s->vectors + position * row_bytes),
                      position);
  }
}

/* The likeliest go first: their true distances give a tighter reach than their upper bounds did. */
void knn_refine(knn_refiner *refiner, knn_candidate *candidates, size_t count,
                knn_nearest *nearest) {
  size_t likeliest = promote_likeliest(candidates, count, nearest->limit + nearest->limit / 4);
  measure_all(refiner, candidates, likeliest, nearest);
  candidates += likeliest;
  count = knn_candidates_within(candidates, count - likeliest,
                                knn_coder_key(refiner->coder, nearest->reach));
  measure_all(refiner, candidates, count, nearest);
}
