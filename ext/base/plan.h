/* A way of answering a problem, batch by batch. Each strategy's own state begins with this. */
#ifndef KNN_BASE_PLAN_H
#define KNN_BASE_PLAN_H

#include "base/nearest.h"

typedef struct knn_plan knn_plan;

struct knn_plan {
  /* Fills `batch` with the lists of at least one row of R, from `first`, which is where the last
   * batch ended. It is not called after a failure, or once R is done. */
  bool (*next)(knn_plan *plan, size_t first, knn_batch *batch);
  void (*close)(knn_plan *plan);
};

/* Opens a plan that works within `memory` bytes beside the problem's rows and keeps `stats` up to
 * date. The context, the problem and `stats` outlive it. */
typedef knn_plan *knn_plan_opener(knn_context *ctx, const knn_problem *problem, size_t memory,
                                  knn_stats *stats);

#endif
