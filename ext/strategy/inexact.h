/* What the inexact strategies share: windows of R, the recall sample, full lists, and the way out
 * to the exact schedule when that is cheaper. A strategy only says which rows meet. */
#ifndef KNN_STRATEGY_INEXACT_H
#define KNN_STRATEGY_INEXACT_H

#include "strategy/exact.h"
#include "strategy/recall.h"

typedef struct knn_inexact knn_inexact;

typedef struct knn_inexact_calls {
  size_t state_bytes;  /* of the strategy's own state, which begins with a knn_inexact */
  double memory_share; /* of the plan's memory, that the strategy keeps for itself */

  bool meets_only_near; /* so it meets few pairs, and sketches would rule out few of them */

  /* Plans a new window, solving the `steering` sample if it needs one; or sets `use_exact`. */
  bool (*plan)(knn_inexact *inexact);

  /* Runs the meetings that it planned. */
  bool (*search)(knn_inexact *inexact);

  /* Lets rows whose lists are short meet more, until they have k or have met all of `useful`.
   * NULL has them meet all at once. Pairs may meet again. */
  bool (*fill)(knn_inexact *inexact, knn_span rows);

  /* Frees the strategy's own parts, which may still be all zero. */
  void (*close)(knn_inexact *inexact);
} knn_inexact_calls;

struct knn_inexact {
  knn_plan plan;
  const knn_inexact_calls *calls;
  size_t memory; /* the strategy's share */
  knn_scan scan;
  knn_exact exact; /* its `useful` rows are the ones worth meeting */
  knn_recall steering, held_out;
  knn_span window;
  size_t window_rows;
  bool symmetric;  /* a self-join with all rows useful and in the window: both ends may seek */
  bool use_exact;  /* for the rest of R */
  double recalled; /* the sum of the estimated recall of the rows before the window's end */
};

knn_plan *knn_inexact_open(knn_context *ctx, const knn_problem *problem, size_t memory,
                           knn_stats *stats, const knn_inexact_calls *calls);

/* The pairs that the exact schedule would scan for the window. */
double knn_inexact_exact_pairs(const knn_inexact *inexact);

#endif
