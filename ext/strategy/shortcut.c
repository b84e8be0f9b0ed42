#include "strategy/shortcut.h"

#include <math.h>

#include "scan/coder.h"
#include "strategy/bnlj.h"
#include "strategy/descent.h"
#include "strategy/ranked.h"

/* With fewer rows in R than this, or fewer pairs, coding S costs more than it saves. */
#define FEWEST_ROWS_TO_CODE 4
#define FEWEST_PAIRS_TO_CODE 1000

/* Rough costs in a scan, in nanoseconds: of a list's work for each neighbour, and of a row of S. */
#define NEIGHBOUR_COST 250.0
#define ROW_COST 60.0

static bool measuring_all_is_quickest(const knn_problem *problem) {
  bool most_are_kept = knn_list_limit(problem) > problem->s.count / 2 &&
                       !isfinite(problem->options.radius) &&
                       problem->options.group_rule != KNN_GROUP_SAME;
  return most_are_kept || problem->r.count < FEWEST_ROWS_TO_CODE ||
         (uint64_t)problem->r.count * problem->s.count < FEWEST_PAIRS_TO_CODE;
}

knn_plan *knn_shortcut_open(knn_context *ctx, const knn_problem *problem, size_t memory,
                            double pairs, knn_stats *stats) {
  if (measuring_all_is_quickest(problem)) return knn_bnlj_open(ctx, problem, memory, stats);
  const knn_kernel *kernel = knn_kernel_pick(ctx, problem->options.kernel, 0);
  if (!kernel) return NULL;
  double kept = isfinite(problem->options.radius) ? 1 : (double)knn_list_limit(problem);
  double scanning = pairs * knn_kernel_pair_cost(kernel, knn_code_bytes(problem->s.shape)) +
                    (double)problem->r.count * kept * NEIGHBOUR_COST;
  double ranking = knn_ranked_time(problem, kernel);
  double rival = fmin(scanning, ranking) + (double)problem->s.count * ROW_COST;
  knn_plan *descent = knn_descent_try(ctx, problem, memory, kernel, rival, stats);
  if (descent || !knn_ok(ctx)) return descent;
  bool ranks = ranking < scanning && knn_ranked_bytes(problem) <= memory / 2;
  return ranks ? knn_ranked_open(ctx, problem, memory, stats) : NULL;
}
