/* One pass of a self-join that is larger than memory: two slices meet, and both keep the result. */
#ifndef KNN_STRATEGY_CROSSING_H
#define KNN_STRATEGY_CROSSING_H

#include "base/plan.h"

/* The problem's rows, R and S alike, are one slice and then, from `split`, the other. Row i wants
 * nothing farther than reaches[i], though it may be given some. Both slices' lists must fit in
 * `memory`, and k is under the first slice's size. All the scanning happens here. */
knn_plan *knn_crossing_open(knn_context *ctx, const knn_problem *problem, size_t split,
                            const double *reaches, size_t memory, knn_stats *stats);

#endif
