#include "join/dispatch.h"

#include "npsim/plan.h"
#include "strategy/bnlj.h"
#include "strategy/exact.h"
#include "strategy/projected.h"

knn_plan *knn_plan_open(knn_context *ctx, const knn_problem *problem, size_t memory,
                        knn_stats *stats) {
  if (problem->options.metric == KNN_NPSIM) return knn_npsim_open(ctx, problem, memory, stats);
  switch (problem->options.strategy) {
  case KNN_EQUAL_WIDTH:
  case KNN_DST: return knn_projected_open(ctx, problem, memory, stats);
  case KNN_BNLJ: return knn_bnlj_open(ctx, problem, memory, stats);
  default: return knn_exact_open(ctx, problem, memory, stats);
  }
}
