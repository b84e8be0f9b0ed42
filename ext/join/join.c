#include "join/join.h"

#include "base/memory.h"
#include "join/budget.h"
#include "join/dispatch.h"
#include "join/passes.h"

struct knn_join {
  knn_context *ctx;
  knn_inputs inputs;
  knn_grid *grid;
  size_t reserved;
  knn_plan *plan; /* NULL once there is nothing left to compute */
  knn_batch batch;
  knn_stats stats;
};

/* The caller keeps an eighth of what is left, for results that it may want again. */
static size_t free_memory(const knn_context *ctx) {
  size_t left = knn_left(ctx->memory, ctx->spooled + ctx->reserved);
  return left - left / 8;
}

static knn_plan *open_plan(knn_join *join, bool resident) {
  knn_context *ctx = join->ctx;
  knn_problem *whole = &join->inputs.whole;
  bool fits = resident && knn_budget_suffices(whole, free_memory(ctx));
  if (!fits && !knn_inputs_spill(ctx, &join->inputs)) return NULL;
  size_t memory = join->reserved = free_memory(ctx);
  ctx->reserved += join->reserved;
  if (whole->options.metric == KNN_NPSIM && !whole->grid) {
    whole->grid = join->grid = knn_inputs_grid(ctx, &join->inputs, memory);
    if (!join->grid) return NULL;
    memory = knn_max(knn_left(memory, knn_grid_bytes(join->grid)), memory / 2);
  }
  return fits ? knn_plan_open(ctx, whole, memory, &join->stats)
              : knn_passes_open(ctx, &join->inputs, memory, &join->stats);
}

static void close_plan(knn_join *join) {
  if (join->plan) join->plan->close(join->plan);
  knn_grid_close(join->grid);
  join->ctx->reserved -= join->reserved;
  join->plan = NULL;
  join->grid = NULL;
  join->reserved = 0;
}

static knn_join *open_join(knn_context *ctx, const knn_options *options, knn_snapshot *r,
                           knn_snapshot *s, knn_spool *twins, const knn_grid *grid) {
  knn_join *join = knn_alloc(ctx, 1, sizeof *join);
  if (!join) return NULL;
  join->ctx = ctx;
  join->inputs = (knn_inputs){.r = r, .s = s, .twins = twins};
  knn_problem *whole = &join->inputs.whole;
  *whole = (knn_problem){.options = *options,
                         .same = r == s,
                         .twins = twins ? knn_spool_resident(twins) : NULL,
                         .grid = grid};
  bool has_cells =
      options->metric == KNN_L2 || options->metric == KNN_COSINE || options->metric == KNN_DOT;
  if (options->strategy == KNN_APPROX && !has_cells) whole->options.strategy = KNN_EXACT;
  join->stats = (knn_stats){.strategy = whole->options.strategy, .recall = 1};
  bool r_resident = knn_snapshot_rows(r, &whole->r);
  bool s_resident = knn_snapshot_rows(s, &whole->s);
  if (r->count && s->count)
    join->plan = open_plan(join, r_resident && s_resident && !(twins && twins->file));
  if (knn_ok(ctx)) return join;
  knn_join_close(join);
  return NULL;
}

knn_join *knn_join_open(knn_context *ctx, const knn_options *options, knn_snapshot *r,
                        knn_snapshot *s, knn_spool *twins) {
  return open_join(ctx, options, r, s, twins, NULL);
}

knn_join *knn_join_open_part(knn_context *ctx, const knn_options *options, knn_snapshot *r,
                             knn_snapshot *s, const knn_grid *grid) {
  return open_join(ctx, options, r, s, NULL, grid);
}

const knn_batch *knn_join_next(knn_join *join) {
  if (!join->plan || !knn_ok(join->ctx)) return NULL;
  knn_batch *batch = &join->batch;
  if (!join->plan->next(join->plan, batch->first + batch->count, batch)) return NULL;
  if (batch->first + batch->count == join->inputs.whole.r.count) close_plan(join);
  return batch;
}

const knn_stats *knn_join_stats(const knn_join *join) {
  return &join->stats;
}

void knn_join_close(knn_join *join) {
  if (!join) return;
  close_plan(join);
  knn_batch_free(&join->batch);
  knn_free(join);
}
