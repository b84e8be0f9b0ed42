/* For each row in a window of R, the rows of S that may still be among its nearest.
 *
 * A row's *reach* is a key that k eligible rows are known not to exceed, or the radius's key, or a
 * guess. During a scan it only falls, and a candidate whose lower bound is past it is dropped. Any
 * worker may add to any list. The finished lists do not depend on the order in which candidates
 * came. */
#ifndef KNN_SCAN_LISTS_H
#define KNN_SCAN_LISTS_H

#include "base/parallel.h"
#include "scan/bounds.h"
#include "scan/refine.h"

/* Under a radius a larger k is taken for a safety cap, which few lists will meet. */
#define KNN_LARGEST_K_UNDER_RADIUS ((size_t)256)

typedef struct knn_list {
  knn_lock lock;
  _Atomic uint32_t count;
  uint32_t capacity;
  knn_candidate *_Atomic candidates; /* after the upper bounds, until it outgrows that room */
  float uppers[]; /* the k lowest upper bounds, as a heap with the largest on top */
} knn_list;

typedef struct knn_lists {
  knn_context *ctx;
  const knn_problem *problem;
  const knn_coder *coder;
  size_t first, count; /* the window */
  size_t retired;      /* so many of its first rows have no lists any more */
  size_t limit;        /* k, at most all of S */
  size_t tracked;      /* upper bounds kept: `limit`, or none where few lists would fill */
  size_t room, list_bytes;
  float floor;  /* min_distance's key */
  bool repeats; /* set this if a pair may be offered twice in the window */
  bool guessed; /* set this if the reaches are guesses: upper bounds then go unused, and a collected
                   list has room for k */
  uint8_t *slab;
  size_t slots; /* the lists that it has room for */
  _Atomic float *reach;
  _Atomic int64_t spare;   /* bytes that lists may still grow by */
  _Atomic bool grown;      /* some list has */
  _Atomic bool overflowed; /* one had to and could not: start again with a smaller window */
} knn_lists;

/* Prepares an empty window. */
void knn_lists_init(knn_lists *lists, knn_context *ctx, const knn_problem *problem,
                    const knn_coder *coder);

/* What a list of the k nearest takes at first. */
size_t knn_lists_bytes_for(size_t k);

/* What each row in a window takes at first. */
static inline size_t knn_lists_row_bytes(const knn_lists *lists) {
  return lists->list_bytes + sizeof(float);
}

/* Starts a window of empty lists, which may grow by `spare` bytes in all. One list alone never
 * overflows. */
bool knn_lists_reset(knn_lists *lists, size_t first, size_t count, size_t spare);

static inline knn_list *knn_lists_row(const knn_lists *lists, size_t row) {
  return (knn_list *)(void *)(lists->slab + (row - lists->first) * lists->list_bytes);
}

static inline float knn_lists_reach(const knn_lists *lists, size_t row) {
  return atomic_load_explicit(&lists->reach[row - lists->first], memory_order_relaxed);
}

static inline void knn_lists_set_reach(knn_lists *lists, size_t row, float reach) {
  atomic_store_explicit(&lists->reach[row - lists->first], reach, memory_order_relaxed);
}

/* Empties one list. Not during a scan. */
void knn_lists_forget(knn_lists *lists, size_t row);

/* Tells a row that no neighbour farther than `distance` is wanted. Not during a scan. */
void knn_lists_restrict(knn_lists *lists, size_t row, double distance);

/* The same for a key. */
void knn_lists_tighten(knn_lists *lists, size_t row, float key);

/* Adds an eligible row of S, not the row's twin. */
void knn_lists_add(knn_lists *lists, knn_refiner *refiner, uint32_t row, uint32_t position,
                   knn_bounds bounds);

/* An upper limit on the length of the row's finished list. */
size_t knn_lists_length_limit(const knn_lists *lists, size_t row);

/* Writes the row's nearest so far, in order, and returns their count. The list stays usable. Not
 * during a scan. */
size_t knn_lists_finish(knn_lists *lists, knn_refiner *refiner, size_t row, knn_neighbour *out);

/* Gives back the memory of the rows before `end`. Not during a scan. */
void knn_lists_retire(knn_lists *lists, size_t end);

void knn_lists_free(knn_lists *lists);

#endif
