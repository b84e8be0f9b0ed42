#include "strategy/crossing.h"

#include "base/memory.h"
#include "scan/scan.h"

typedef struct crossing {
  knn_plan plan;
  knn_scan scan;
  size_t split;
  bool ran;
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
                            size_t memory, knn_stats *stats) {
  crossing *state = knn_alloc(ctx, 1, sizeof *state);
  if (!state) return NULL;
  *state = (crossing){.plan = {next_batch, close_plan}, .split = split};
  double pairs = (double)split * (double)(problem->r.count - split);
  if (knn_scan_open(&state->scan, ctx, problem, memory, pairs, true, stats)) return &state->plan;
  close_plan(&state->plan);
  return NULL;
}

bool knn_crossing_run(knn_plan *plan, const double *reaches) {
  crossing *state = (crossing *)plan;
  knn_scan *scan = &state->scan;
  const knn_rows *rows = &scan->problem->s;
  knn_span second = {NULL, state->split, rows->count - state->split};
  if (state->ran)
    knn_codes_fill(scan->ctx, &scan->coder, &scan->basis, rows, second.first, second.count,
                   &scan->s_full, &scan->s_sketches);
  state->ran = true;
  if (!knn_scan_begin(scan, 0, rows->count)) return false;
  for (size_t row = 0; row < rows->count; row++)
    knn_lists_restrict(&scan->lists, row, reaches[row]);
  knn_progress_expect(&scan->ctx->progress, (uint64_t)state->split * second.count);
  return knn_scan_run(scan, &(knn_meeting){{NULL, 0, state->split}, second, KNN_BOTH_SEEK}, 1);
}
