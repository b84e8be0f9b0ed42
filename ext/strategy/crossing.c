#include "strategy/crossing.h"

#include "base/memory.h"
#include "scan/scan.h"

typedef struct crossing {
  knn_plan plan;
  knn_scan scan;
} crossing;

static bool next_batch(knn_plan *plan, size_t first, knn_batch *batch) {
  knn_scan *scan = &((crossing *)plan)->scan;
  return knn_scan_collect_next(scan, first, scan->problem->r.count, batch);
}

static void close_plan(knn_plan *plan) {
  knn_scan_close(&((crossing *)plan)->scan);
  knn_free(plan);
}

knn_plan *knn_crossing_open(knn_context *ctx, const knn_problem *problem, size_t split,
                            const double *reaches, size_t memory, knn_stats *stats) {
  crossing *state = knn_alloc(ctx, 1, sizeof *state);
  if (!state) return NULL;
  state->plan = (knn_plan){next_batch, close_plan};
  knn_scan *scan = &state->scan;
  size_t count = problem->r.count;
  knn_meeting meeting = {{NULL, 0, split}, {NULL, split, count - split}, KNN_BOTH_SEEK};
  uint64_t pairs = (uint64_t)split * (count - split);
  if (knn_scan_open(scan, ctx, problem, memory, (double)pairs, true, stats) &&
      knn_scan_begin(scan, 0, count)) {
    for (size_t row = 0; row < count; row++) knn_lists_restrict(&scan->lists, row, reaches[row]);
    knn_progress_expect(&ctx->progress, pairs);
    if (knn_scan_run(scan, &meeting, 1)) return &state->plan;
  }
  close_plan(&state->plan);
  return NULL;
}
