/* Among identical rows of S, ties go by position, so only the first k + 1 can be anyone's
 * neighbour. No bound can tell copies apart, so a strategy leaves the rest out beforehand. */
#ifndef KNN_STRATEGY_COPIES_H
#define KNN_STRATEGY_COPIES_H

#include "base/sort.h"
#include "kernel/kernel.h"

/* Sets `useful` to the rows of S that are worth meeting, ascending. It has no `order` if that is
 * all of them; otherwise the caller frees the `order`. The rows' `terms`, if there are any yet,
 * are quicker to hash. A `symmetric` search keeps all rows if its symmetry is worth more. */
bool knn_useful_rows(knn_context *ctx, const knn_problem *problem, const knn_terms *terms,
                     bool symmetric, knn_span *useful);

#endif
