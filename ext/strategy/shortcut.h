/* Exact plans that beat the block scan on problems of some shapes. */
#ifndef KNN_STRATEGY_SHORTCUT_H
#define KNN_STRATEGY_SHORTCUT_H

#include "base/plan.h"

/* One that should take less time than a scan of so many `pairs`; else NULL, with no error. */
knn_plan *knn_shortcut_open(knn_context *ctx, const knn_problem *problem, size_t memory,
                            double pairs, knn_stats *stats);

#endif
