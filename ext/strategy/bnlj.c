#include "strategy/bnlj.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "npsim/point.h"
#include "scan/measure.h"

#define BLOCK_ROWS ((size_t)8)
#define BATCH_ELEMENTS ((size_t)1 << 28)
#define BATCH_BYTES ((size_t)32 << 20)
#define ELEMENTS_PER_POLL ((size_t)1 << 16)

typedef struct nested_loop {
  knn_plan plan;
  knn_context *ctx;
  const knn_problem *problem;
  const knn_kernel *kernel;
  knn_stats *stats;
  knn_batch *batch;
  size_t batch_rows;
} nested_loop;

/* A row of R, ready to be measured: a point under NPsim, else a probe. */
typedef struct outer_row {
  knn_probe probe;
  knn_npsim_point point;
} outer_row;

static void prepare_row(const nested_loop *loop, outer_row *row, size_t r) {
  const knn_problem *problem = loop->problem;
  if (loop->problem->grid) {
    if (knn_npsim_point_init(loop->ctx, &row->point, loop->kernel, loop->problem->grid))
      knn_npsim_point_place(&row->point, problem->r.shape.type, knn_row(&problem->r, r));
  } else if (knn_probe_init(loop->ctx, &row->probe, loop->kernel, problem->options.metric,
                            problem->s.shape)) {
    knn_probe_set(&row->probe, problem->r.shape.type, knn_row(&problem->r, r));
  }
}

static double distance_to(const nested_loop *loop, const outer_row *row, size_t s) {
  const void *vector = knn_row(&loop->problem->s, s);
  return loop->problem->grid ? knn_npsim_distance(&row->point, vector)
                             : knn_measure(&row->probe, vector);
}

static void meet_all(nested_loop *loop, size_t first, size_t count, const outer_row *rows,
                     knn_nearest *lists, int worker) {
  const knn_problem *problem = loop->problem;
  size_t rows_per_poll = knn_divide_up(ELEMENTS_PER_POLL, problem->s.shape.dimensions + 16);
  for (size_t s = 0; s < problem->s.count; s++) {
    if (s % rows_per_poll == 0 && !knn_poll(loop->ctx, worker)) return;
    for (size_t i = 0; i < count; i++)
      if (knn_groups_allow(problem, first + i, s))
        knn_nearest_offer(&lists[i], distance_to(loop, &rows[i], s), (uint32_t)s);
  }
}

static void join_block(void *job, size_t block, int worker) {
  nested_loop *loop = job;
  const knn_problem *problem = loop->problem;
  size_t offset = block * BLOCK_ROWS;
  size_t first = loop->batch->first + offset;
  size_t count = knn_min(BLOCK_ROWS, loop->batch->count - offset);
  outer_row rows[BLOCK_ROWS] = {0};
  knn_nearest lists[BLOCK_ROWS];
  for (size_t i = 0; i < count; i++) {
    prepare_row(loop, &rows[i], first + i);
    lists[i] = knn_nearest_start(&problem->options, knn_twin_of(problem, first + i),
                                 knn_batch_list(loop->batch, offset + i), knn_list_limit(problem));
  }
  if (knn_ok(loop->ctx)) meet_all(loop, first, count, rows, lists, worker);
  for (size_t i = 0; i < count; i++) {
    if (knn_poll(loop->ctx, worker))
      loop->batch->lengths[offset + i] = (uint32_t)knn_nearest_finish(loop->ctx, worker, &lists[i]);
    knn_probe_free(&rows[i].probe);
    knn_npsim_point_free(&rows[i].point);
  }
  knn_progress_advance(&loop->ctx->progress, count * problem->s.count);
}

static bool next_batch(knn_plan *plan, size_t first, knn_batch *batch) {
  nested_loop *loop = (nested_loop *)plan;
  const knn_problem *problem = loop->problem;
  size_t count = knn_min(loop->batch_rows, problem->r.count - first);
  if (!knn_batch_reset(loop->ctx, batch, first, count, knn_list_limit(problem), NULL)) return false;
  loop->batch = batch;
  loop->stats->pairs += count * problem->s.count;
  double time =
      (double)(count * problem->s.count) * (10 + 0.1 * (double)problem->s.shape.dimensions);
  return knn_parallel(loop->ctx, knn_divide_up(count, BLOCK_ROWS), time, join_block, loop);
}

static void close_plan(knn_plan *plan) {
  knn_free(plan);
}

knn_plan *knn_bnlj_open(knn_context *ctx, const knn_problem *problem, size_t memory,
                        knn_stats *stats) {
  const knn_kernel *kernel = knn_kernel_pick(ctx, problem->options.kernel, 0);
  nested_loop *loop = kernel ? knn_alloc(ctx, 1, sizeof *loop) : NULL;
  if (!loop) return NULL;
  size_t per_thread = BATCH_ELEMENTS / (problem->s.count * (problem->s.shape.dimensions + 16));
  size_t busy = knn_round_up(per_thread + 1, BLOCK_ROWS) * (size_t)ctx->threads;
  size_t list_bytes = (knn_list_limit(problem) + 1) * sizeof(knn_neighbour);
  *loop = (nested_loop){.plan = {next_batch, close_plan},
                        .ctx = ctx,
                        .problem = problem,
                        .kernel = kernel,
                        .stats = stats,
                        .batch_rows = knn_min(busy, knn_min(memory, BATCH_BYTES) / list_bytes + 1)};
  stats->kernel = kernel->id;
  knn_progress_expect(&ctx->progress, problem->r.count * problem->s.count);
  return &loop->plan;
}
