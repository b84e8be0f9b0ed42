#include "strategy/projected.h"

#include "base/memory.h"
#include "strategy/inexact.h"
#include "strategy/sweep.h"

/* A pair in a sweep, whose rows lie scattered, against one in the exact schedule. */
#define SWEPT_PAIR_COST 1.25

/* With sketches, the pairs that pass cost the most, and a window keeps those. */
#define SWEPT_SKETCH_COST 1.7

/* The share of the exact schedule's work that may go on a sample which then saves nothing. */
#define SAMPLE_STAKE 0.05

typedef struct projected {
  knn_inexact inexact;
  knn_sweep sweep;
  uint32_t width;
} projected;

static double sample_pairs(const knn_inexact *inexact, knn_recall_use use) {
  const knn_problem *problem = inexact->scan.problem;
  return (double)knn_recall_rows(problem, inexact->window.count, use) *
         (double)inexact->exact.useful.count * knn_exact_share(problem);
}

/* Even a line that says nothing of distances reaches a recall with that share of the pairs, so a
 * lower target pays for a dearer sample. */
static bool sample_is_affordable(const knn_inexact *inexact) {
  double recall = inexact->scan.problem->options.recall;
  return recall < 1 && sample_pairs(inexact, KNN_TO_STEER) <
                           (SAMPLE_STAKE + 1 - recall) * knn_inexact_exact_pairs(inexact);
}

static bool choose_width(projected *state) {
  knn_inexact *inexact = &state->inexact;
  knn_recall *recall = &inexact->steering;
  if (!knn_recall_solve(recall, &inexact->scan, inexact->exact.useful, KNN_TO_STEER)) return false;
  const knn_batch *truth = &recall->truth;
  uint32_t *gaps = knn_alloc(recall->scan->ctx, truth->starts[recall->count], sizeof *gaps);
  if (!gaps) return false;
  for (size_t i = 0; i < recall->count && knn_poll(recall->scan->ctx, 0); i++)
    for (size_t j = 0; j < truth->lengths[i]; j++)
      gaps[truth->starts[i] + j] =
          knn_sweep_gap(&state->sweep, recall->rows[i], knn_batch_list(truth, i)[j].position);
  bool ok = knn_recall_level(recall, gaps, &state->width);
  knn_free(gaps);
  return ok;
}

/* Rows with fewer than k eligible neighbours meet all of S in the end, and without symmetry. */
static bool exact_is_cheaper(const knn_inexact *inexact, double sweep_cost) {
  double exact = knn_inexact_exact_pairs(inexact);
  double filling =
      knn_recall_short_share(&inexact->steering) * exact * (inexact->symmetric ? 2 : 1);
  double pair_cost = inexact->scan.basis.width ? SWEPT_SKETCH_COST : SWEPT_PAIR_COST;
  return pair_cost * sweep_cost + filling + sample_pairs(inexact, KNN_TO_REPORT) >= exact;
}

static bool give_way(knn_inexact *inexact) {
  inexact->use_exact = true;
  return knn_ok(inexact->scan.ctx);
}

static bool plan(knn_inexact *inexact) {
  projected *state = (projected *)inexact;
  knn_scan *scan = &inexact->scan;
  knn_sweep *sweep = &state->sweep;
  uint64_t fixed = scan->problem->options.window;
  if (!fixed && !sample_is_affordable(inexact)) return give_way(inexact);
  if (!sweep->scan && !knn_sweep_start(sweep, scan, inexact->exact.useful)) return false;
  if (scan->problem->routes) return knn_sweep_route(sweep);
  if (fixed >= sweep->partitions.list.count - 1) return give_way(inexact);
  if (!knn_sweep_route(sweep)) return false;

  state->width = (uint32_t)fixed;
  if (!fixed && !choose_width(state)) return false;
  double cost = knn_sweep_cost(sweep, state->width, inexact->symmetric);
  if (!fixed && exact_is_cheaper(inexact, cost)) return give_way(inexact);
  double rows_left = (double)(scan->problem->r.count - inexact->window.first);
  knn_progress_expect(&scan->ctx->progress,
                      (uint64_t)(cost * rows_left / (double)inexact->window.count));
  return knn_ok(scan->ctx);
}

static bool search(knn_inexact *inexact) {
  projected *state = (projected *)inexact;
  knn_scan *scan = &inexact->scan;
  return knn_scan_set_homes(scan, state->sweep.r_parts) &&
         knn_sweep_meet(&state->sweep, inexact->window, state->width, inexact->symmetric);
}

static bool fill(knn_inexact *inexact, knn_span rows) {
  projected *state = (projected *)inexact;
  return inexact->scan.problem->routes || knn_sweep_fill(&state->sweep, rows, state->width);
}

static void close_state(knn_inexact *inexact) {
  knn_sweep_free(&((projected *)inexact)->sweep);
}

knn_plan *knn_projected_open(knn_context *ctx, const knn_problem *problem, size_t memory,
                             knn_stats *stats) {
  static const knn_inexact_calls calls = {.state_bytes = sizeof(projected),
                                          .memory_share = 0.125,
                                          .plan = plan,
                                          .search = search,
                                          .fill = fill,
                                          .close = close_state};
  return knn_inexact_open(ctx, problem, memory, stats, &calls);
}
