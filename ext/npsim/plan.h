/* The exact join under NPsim: one indexed search for each row of R, many at a time. */
#ifndef KNN_NPSIM_PLAN_H
#define KNN_NPSIM_PLAN_H

#include "base/plan.h"
#include "npsim/grid.h"

/* For a problem that holds all of S, from which it cuts the grid. */
knn_plan_opener knn_npsim_open;

/* For a problem whose S is any slice of the rows that `grid` was cut from. The grid outlives the
 * plan and is not counted against `memory`. */
knn_plan *knn_npsim_open_on(knn_context *ctx, const knn_problem *problem, const knn_grid *grid,
                            size_t memory, knn_stats *stats);

#endif
