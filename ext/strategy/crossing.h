/* A self-join that outgrows memory still meets each pair once: two slices are in memory together,
 * and every row of each looks for neighbours in the other. One slice stays while the others take
 * turns beside it, so its codes are made once. */
#ifndef KNN_STRATEGY_CROSSING_H
#define KNN_STRATEGY_CROSSING_H

#include "base/plan.h"

/* `problem` is a self-join of both slices, with k under a slice's size. All their lists must fit in
 * `memory`. The second starts at row `split`. The plan gives no lists until knn_crossing_run(). */
knn_plan *knn_crossing_open(knn_context *ctx, const knn_problem *problem, size_t split,
                            size_t memory, knn_stats *stats);

/* Crosses the slices that the problem now holds, after which the plan gives their lists from row 0.
 * Since the last run the second slice has been replaced, by one no longer. Rows farther than a
 * row's distance in `reaches` may be left out of its list. */
bool knn_crossing_run(knn_plan *plan, const double *reaches);

#endif
