/* A join that does not fit in memory. Each slice of R meets each slice of S in an ordinary plan,
 * and the lists that result are merged. */
#ifndef KNN_JOIN_PASSES_H
#define KNN_JOIN_PASSES_H

#include "base/plan.h"
#include "join/inputs.h"

/* As a knn_plan_opener, but `memory` must hold the rows too. */
knn_plan *knn_passes_open(knn_context *ctx, const knn_inputs *inputs, size_t memory,
                          knn_stats *stats);

#endif
