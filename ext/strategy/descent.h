/* The exact join by descending a k-d tree of S for each row of R. In few dimensions that skips
 * nearly all pairs, where the block scan would meet them all. */
#ifndef KNN_STRATEGY_DESCENT_H
#define KNN_STRATEGY_DESCENT_H

#include "base/plan.h"
#include "kernel/kernel.h"

/* A plan, if trial searches show that it would take under `rival` nanoseconds on one thread.
 * Otherwise NULL, with no error. */
knn_plan *knn_descent_try(knn_context *ctx, const knn_problem *problem, size_t memory,
                          const knn_kernel *kernel, double rival, knn_stats *stats);

#endif
