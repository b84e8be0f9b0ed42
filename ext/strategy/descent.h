/* The exact join by descending a k-d tree of S for each row of R. In few dimensions that skips
 * nearly all pairs, where the block scan would meet them all. */
#ifndef KNN_STRATEGY_DESCENT_H
#define KNN_STRATEGY_DESCENT_H

#include "base/plan.h"

/* A plan, if trial searches show that it would take less time than a scan of so many `pairs`.
 * Otherwise NULL, with no error. */
knn_plan *knn_descent_try(knn_context *ctx, const knn_problem *problem, size_t memory, double pairs,
                          knn_stats *stats);

#endif
