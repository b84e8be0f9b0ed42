#include "strategy/copies.h"

#include "base/memory.h"
#include "base/random.h"

/* How many scanned pairs cost as much as one that is measured. */
#define MEASURED_PAIR_COST 100

#define FEWEST_SEEKERS ((size_t)32)
#define ROWS_PER_POLL ((size_t)1 << 12)

typedef struct tally {
  uint32_t first; /* the position of the first copy */
  uint32_t count;
} tally;

/* Copies have equal terms, and other rows seldom do, so the vector itself need not be hashed. */
static uint64_t hash_row(const knn_scan *scan, size_t position) {
  const knn_rows *s = &scan->problem->s;
  uint64_t hash = knn_hash(knn_codes_terms(&scan->s_full, position), sizeof(knn_terms)) +
                  (s->groups ? s->groups[position] : 0);
  return knn_mix(hash);
}

static uint64_t hash_whole_row(const knn_rows *s, size_t position) {
  return knn_mix(knn_hash(knn_row(s, position), knn_shape_bytes(s->shape)) +
                 (s->groups ? s->groups[position] : 0));
}

static bool are_copies(const knn_rows *s, size_t a, size_t b) {
  return !memcmp(knn_row(s, a), knn_row(s, b), knn_shape_bytes(s->shape)) &&
         (!s->groups || s->groups[a] == s->groups[b]);
}

/* Counts rows by their terms' hash: those in a bucket of k + 1 or fewer have no surplus copies. */
static uint32_t *count_lookalikes(const knn_scan *scan, size_t buckets) {
  uint32_t *counts = knn_alloc(scan->ctx, buckets, sizeof *counts);
  for (size_t i = 0; counts && i < scan->problem->s.count; i++) {
    if (i % ROWS_PER_POLL == 0 && !knn_poll(scan->ctx, 0)) break;
    counts[hash_row(scan, i) % buckets]++;
  }
  return counts;
}

/* Lists the useful rows, and returns how many pairs of copies the surplus ones would make. */
static double list_useful(const knn_scan *scan, const uint32_t *counts, size_t buckets,
                          size_t suspects, uint32_t *order, size_t *kept) {
  const knn_rows *s = &scan->problem->s;
  size_t allowed = scan->lists.limit + 1;
  size_t slots = suspects + suspects / 2 + 1;
  tally *tallies = knn_alloc(scan->ctx, slots, sizeof *tallies);
  double pairs = 0;
  for (size_t i = 0; tallies && i < s->count; i++) {
    if (i % ROWS_PER_POLL == 0 && !knn_poll(scan->ctx, 0)) break;
    if (counts[hash_row(scan, i) % buckets] > allowed) {
      size_t slot = hash_whole_row(s, i) % slots;
      while (tallies[slot].count && !are_copies(s, tallies[slot].first, i))
        slot = (slot + 1) % slots;
      if (!tallies[slot].count) tallies[slot].first = (uint32_t)i;
      if (++tallies[slot].count > allowed) {
        pairs += tallies[slot].count;
        continue;
      }
    }
    order[(*kept)++] = (uint32_t)i;
  }
  knn_free(tallies);
  return pairs;
}

bool knn_useful_rows(const knn_scan *scan, knn_span *useful) {
  const knn_problem *problem = scan->problem;
  size_t count = problem->s.count;
  *useful = (knn_span){NULL, 0, count};
  if (problem->r.count < FEWEST_SEEKERS || scan->lists.limit + 1 >= count) return true;
  uint32_t *counts = count_lookalikes(scan, count);
  size_t suspects = 0;
  for (size_t i = 0; counts && i < count; i++)
    if (counts[i] > scan->lists.limit + 1) suspects += counts[i];
  uint32_t *order = suspects ? knn_alloc(scan->ctx, count, sizeof *order) : NULL;
  if (order) {
    size_t kept = 0;
    double wasted = MEASURED_PAIR_COST * list_useful(scan, counts, count, suspects, order, &kept);
    double symmetry = problem->same ? 0.5 * (double)count * (double)count : 0;
    if (wasted > symmetry && knn_ok(scan->ctx))
      *useful = (knn_span){order, 0, kept};
    else
      knn_free(order);
  }
  knn_free(counts);
  return knn_ok(scan->ctx);
}
