#include "join/join.h"

#include "base/memory.h"
#include "base/plan.h"
#include "join/dispatch.h"

struct knn_join {
  knn_context *ctx;
  knn_problem problem;
  knn_plan *plan; /* NULL once there is nothing left to compute */
  knn_batch batch;
  knn_stats stats;
};

knn_join *knn_join_open(knn_context *ctx, const knn_options *options, knn_snapshot *r,
                        knn_snapshot *s, knn_spool *twins) {
  knn_join *join = knn_alloc(ctx, 1, sizeof *join);
  if (!join) return NULL;
  join->ctx = ctx;
  join->stats = (knn_stats){.strategy = options->strategy, .recall = 1};
  knn_problem *problem = &join->problem;
  *problem = (knn_problem){
      .options = *options, .same = r == s, .twins = twins ? knn_spool_resident(twins) : NULL};
  if (!knn_snapshot_rows(r, &problem->r) || !knn_snapshot_rows(s, &problem->s) ||
      (twins && twins->file))
    knn_fail(ctx, KNN_INVALID, "the vectors do not fit in the memory option's budget");
  else if (r->count && s->count)
    join->plan = knn_plan_open(ctx, problem, knn_left(ctx->memory, ctx->spooled), &join->stats);
  if (knn_ok(ctx)) return join;
  knn_join_close(join);
  return NULL;
}

const knn_batch *knn_join_next(knn_join *join) {
  if (!join->plan || !knn_ok(join->ctx)) return NULL;
  knn_batch *batch = &join->batch;
  if (!join->plan->next(join->plan, batch->first + batch->count, batch)) return NULL;
  if (batch->first + batch->count == join->problem.r.count) {
    join->plan->close(join->plan);
    join->plan = NULL;
  }
  return batch;
}

const knn_stats *knn_join_stats(const knn_join *join) {
  return &join->stats;
}

void knn_join_close(knn_join *join) {
  if (!join) return;
  if (join->plan) join->plan->close(join->plan);
  knn_batch_free(&join->batch);
  knn_free(join);
}
