/* A join's lists by position in R, computed when first asked for and kept for asking again.
 *
 * A first scan keeps them only while they are small beside the budget, since most statements scan
 * once. If one that was dropped is wanted after all, the join starts over and keeps every list. */
#ifndef KNN_SQLITE_RESULTS_H
#define KNN_SQLITE_RESULTS_H

#include "sqlite/join_run.h"

/* Starts all zero, but for `run`, which has been loaded. */
typedef struct knn_results {
  knn_join_run run;
  bool keep_all; /* in temporary files if need be; set it if lists will be asked for again */
  const knn_batch *batch; /* the latest */
  size_t kept;            /* the lists of this many rows are in `items` */
  knn_shelf ends, items;
  knn_buckets reverse; /* by position in S, each place where it is listed */
} knn_results;

/* Where a row of S is listed: a position in R above an index into its list. */
static inline uint64_t knn_place(size_t r, size_t index) {
  return (uint64_t)r << 32 | index;
}

/* Keeps the list of the next row of R. For those who find the lists in their own way. */
bool knn_results_keep(knn_results *results, const knn_neighbour *list, size_t length);

/* The list is valid until the next call. */
bool knn_results_list(knn_results *results, size_t r, const knn_neighbour **list, size_t *length);

/* Entries in R's order, of which those with key `s` hold its places. Completes the join. */
bool knn_results_places(knn_results *results, uint32_t s, const knn_entry **entries, size_t *count);

/* Ends the run too. */
void knn_results_free(knn_results *results);

#endif
