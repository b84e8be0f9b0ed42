#include "strategy/copies.h"

#include "base/memory.h"
#include "base/random.h"

/* How many scanned pairs cost as much as one that is measured. */
#define MEASURED_PAIR_COST 100

#define FEWEST_SEEKERS ((size_t)32)
#define ROWS_PER_POLL ((size_t)1 << 10)

typedef struct census {
  knn_context *ctx;
  const knn_rows *s;
  const knn_terms *terms; /* copies have equal ones, and other rows seldom do */
  size_t allowed;
  uint32_t *lookalikes; /* counted by hash, in as many buckets as rows */
} census;

typedef struct tally {
  uint32_t first; /* the position of the first copy */
  uint32_t count;
} tally;

static size_t hash_row(const knn_rows *s, const knn_terms *terms, size_t position, size_t buckets) {
  uint64_t hash = terms ? knn_hash(&terms[position], sizeof *terms)
                        : knn_hash(knn_row(s, position), knn_shape_bytes(s->shape));
  return ((knn_mix(hash + (s->groups ? s->groups[position] : 0)) >> 32) * buckets) >> 32;
}

static uint32_t *lookalikes_of(const census *work, size_t position) {
  return &work->lookalikes[hash_row(work->s, work->terms, position, work->s->count)];
}

static bool are_copies(const knn_rows *s, size_t a, size_t b) {
  return !memcmp(knn_row(s, a), knn_row(s, b), knn_shape_bytes(s->shape)) &&
         (!s->groups || s->groups[a] == s->groups[b]);
}

/* Returns how many rows have too many lookalikes, and so may be surplus. */
static size_t count_suspects(const census *work) {
  size_t count = work->s->count;
  for (size_t i = 0; i < count && (i % ROWS_PER_POLL || knn_poll(work->ctx, 0)); i++)
    ++*lookalikes_of(work, i);
  size_t suspects = 0;
  for (size_t i = 0; i < count; i++)
    suspects += work->lookalikes[i] > work->allowed ? work->lookalikes[i] : 0;
  return suspects;
}

/* Lists the useful rows, and returns how many pairs of copies the surplus ones would make. */
static double list_useful(const census *work, size_t suspects, uint32_t *order, size_t *kept) {
  const knn_rows *s = work->s;
  size_t slots = suspects + suspects / 2 + 1;
  tally *tallies = knn_alloc(work->ctx, slots, sizeof *tallies);
  double pairs = 0;
  for (size_t i = 0; i < s->count && (i % ROWS_PER_POLL || knn_poll(work->ctx, 0)); i++) {
    if (*lookalikes_of(work, i) > work->allowed) {
      size_t slot = hash_row(s, NULL, i, slots);
      while (tallies[slot].count && !are_copies(s, tallies[slot].first, i))
        slot = (slot + 1) % slots;
      if (!tallies[slot].count) tallies[slot].first = (uint32_t)i;
      if (++tallies[slot].count > work->allowed) {
        pairs += tallies[slot].count;
        continue;
      }
    }
    order[(*kept)++] = (uint32_t)i;
  }
  knn_free(tallies);
  return pairs;
}

bool knn_useful_rows(knn_context *ctx, const knn_problem *problem, const knn_terms *terms,
                     bool symmetric, knn_span *useful) {
  size_t count = problem->s.count;
  size_t allowed = knn_list_limit(problem) + 1;
  *useful = (knn_span){NULL, 0, count};
  if (problem->r.count < FEWEST_SEEKERS || allowed >= count) return true;
  census work = {ctx, &problem->s, terms, allowed, knn_alloc(ctx, count, sizeof(uint32_t))};
  size_t suspects = work.lookalikes ? count_suspects(&work) : 0;
  uint32_t *order = suspects ? knn_alloc(ctx, count, sizeof *order) : NULL;
  if (order) {
    size_t kept = 0;
    double wasted = MEASURED_PAIR_COST * list_useful(&work, suspects, order, &kept);
    double symmetry = symmetric ? 0.5 * (double)count * (double)count : 0;
    if (wasted > symmetry && knn_ok(ctx))
      *useful = (knn_span){order, 0, kept};
    else
      knn_free(order);
  }
  knn_free(work.lookalikes);
  return knn_ok(ctx);
}
