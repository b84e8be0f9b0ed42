#include "join/dispatch.h"

#include "npsim/plan.h"
#include "strategy/approx.h"
#include "strategy/bnlj.h"
#include "strategy/exact.h"
#include "strategy/projected.h"

knn_plan *knn_plan_open(knn_context *ctx, const knn_problem *problem, size_t memory,
                        knn_stats *stats) {
  static knn_plan_opener *const openers[KNN_STRATEGY_COUNT] = {[KNN_EXACT] = knn_exact_open,
                                                               [KNN_APPROX] = knn_approx_open,
                                                               [KNN_DST] = knn_projected_open,
                                                               [KNN_EQUAL_WIDTH] =
                                                                   knn_projected_open,
                                                               [KNN_BNLJ] = knn_bnlj_open};
  knn_strategy strategy = problem->options.strategy;
  bool indexed = problem->options.metric == KNN_NPSIM && strategy != KNN_BNLJ;
  return (indexed ? knn_npsim_open : openers[strategy])(ctx, problem, memory, stats);
}
