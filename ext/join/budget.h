/* How much of a join fits in memory at once. */
#ifndef KNN_JOIN_BUDGET_H
#define KNN_JOIN_BUDGET_H

#include "base/problem.h"

/* Only the problem's options, shapes and counts matter here, not its rows. */

/* Whether a plan runs at full speed in `memory` bytes beside the problem's rows. */
bool knn_budget_suffices(const knn_problem *problem, size_t memory);

typedef struct knn_slicing {
  size_t r_rows, s_rows; /* in a slice */
  bool crossing;         /* a self-join's slices, all of one size, meet once for both ends */
  size_t plan_memory;    /* what the slices leave */
} knn_slicing;

knn_slicing knn_budget_slice(const knn_problem *problem, size_t memory);

#endif
