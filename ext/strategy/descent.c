#include "strategy/descent.h"

#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "scan/box_tree.h"
#include "scan/refine.h"
#include "strategy/copies.h"

#define FEWEST_ROWS ((size_t)256)
#define TRIALS ((size_t)24)
#define FIRST_BATCH_ROWS ((size_t)4096)
#define BATCH_BYTES ((size_t)32 << 20)
#define ROWS_PER_TASK ((size_t)128)
#define STEPS_PER_POLL 1024
#define GAP_ROUNDING 0x1p-15F

/* Rough costs, in nanoseconds. */
#define BUILD_COST 150.0
#define STEP_COST 12.0
#define MEASURE_COST 25.0

typedef struct descent {
  knn_plan plan;
  knn_context *ctx;
  const knn_problem *problem;
  knn_stats *stats;
  knn_coder coder;
  knn_box_tree tree;
  size_t batch_rows, largest_batch;
  double row_cost;
  knn_batch *batch;
  uint32_t *homes; /* for each of the batch's rows, the leaf that it lies nearest */
  knn_span turns;  /* the batch's rows by home, so that one search warms the cache for the next */
  _Atomic uint64_t pairs;
} descent;

typedef struct search {
  const descent *plan;
  size_t row;
  knn_refiner refiner;
  float point[KNN_TREE_DIMENSIONS];
  float slack;
  float limit; /* no box or row with a larger gap can hold a neighbour */
  knn_nearest nearest;
  knn_candidate waiting[KNN_MOST_SORTED]; /* measured a few leaves at a time, nearest first */
  size_t waiting_count;
  uint64_t steps, measured;
} search;

/* Gaps are sums of floats. Placing moved this row by under 2^-24 of its length, and a row within
 * reach by no more than that and 2^-24 of the reach. */
static void tighten(search *state) {
  const knn_coder *coder = &state->plan->coder;
  float limit = (knn_coder_key(coder, state->nearest.reach) + state->slack) * (1 + GAP_ROUNDING);
  state->limit = coder->form == KNN_FORM_EUCLIDEAN ? limit * limit : limit;
}

static void start_search(search *state, size_t row) {
  const knn_coder *coder = &state->plan->coder;
  const knn_rows *r = &state->plan->problem->r;
  state->row = row;
  knn_probe_set(&state->refiner.probe, r->shape.type, knn_row(r, row));
  knn_box_tree_place(coder, &state->refiner.probe, state->point);
  float length = 0;
  for (size_t j = 0; j < r->shape.dimensions; j++) length += fabsf(state->point[j]);
  state->slack = length * 0x1p-22F + 2 * coder->least_error;
  state->limit = INFINITY;
}

/* Finds the gaps to the boxes from `first`, and returns a bit for each within the limit. */
static uint32_t test_boxes(search *state, size_t level, size_t first, float *gaps) {
  const knn_coder *coder = &state->plan->coder;
  const knn_box_level *boxes = &state->plan->tree.levels[level];
  size_t dimensions = coder->shape.dimensions;
  uint32_t within = coder->kernel->box_gaps(coder->form, state->point, dimensions,
                                            boxes->lows + first * dimensions,
                                            boxes->highs + first * dimensions, state->limit, gaps);
  return within & ((1U << knn_min(boxes->count - first, KNN_FANOUT)) - 1);
}

static size_t closest(const float *gaps, uint32_t among) {
  uint64_t best = UINT64_MAX;
  for (; among; among &= among - 1) {
    uint64_t item = knn_keyed(gaps[__builtin_ctz(among)], (uint32_t)__builtin_ctz(among));
    best = item < best ? item : best;
  }
  return best % KNN_FANOUT;
}

static void measure_waiting(search *state) {
  knn_refine(&state->refiner, state->waiting, state->waiting_count, &state->nearest);
  state->measured += state->waiting_count;
  state->waiting_count = 0;
  tighten(state);
}

static void take_rows(search *state, size_t first, const float *gaps, uint32_t within) {
  const descent *plan = state->plan;
  for (; within; within &= within - 1) {
    size_t i = (size_t)__builtin_ctz(within);
    uint32_t position = plan->tree.order[first + i];
    float length = plan->coder.form == KNN_FORM_EUCLIDEAN ? sqrtf(gaps[i]) : gaps[i];
    state->waiting[state->waiting_count] =
        (knn_candidate){length * (1 - GAP_ROUNDING) - state->slack, position};
    state->waiting_count +=
        position != state->nearest.twin && knn_groups_allow(plan->problem, state->row, position);
  }
  size_t enough = state->nearest.limit - state->nearest.count + state->nearest.limit / 4;
  if (state->waiting_count > knn_min(enough, KNN_MOST_SORTED - KNN_FANOUT)) measure_waiting(state);
}

/* The recursion is no deeper than the tree's few levels. */
static void descend(search *state, size_t level, size_t first) { // NOLINT(misc-no-recursion)
  if (++state->steps % STEPS_PER_POLL == 0) knn_poll(state->plan->ctx, state->refiner.worker);
  float gaps[KNN_FANOUT];
  uint32_t within = test_boxes(state, level, first, gaps);
  if (level == 0 && within) take_rows(state, first, gaps, within);
  while (level > 0 && within && knn_ok(state->plan->ctx)) {
    size_t next = closest(gaps, within);
    if (gaps[next] > state->limit) break;
    within &= ~(1U << next);
    descend(state, level - 1, (first + next) * KNN_FANOUT);
  }
}

static size_t solve(search *state, size_t row, knn_neighbour *items) {
  const knn_problem *problem = state->plan->problem;
  start_search(state, row);
  uint32_t twin = knn_twin_of(problem, row);
  state->nearest = knn_nearest_start(&problem->options, twin, items, knn_list_limit(problem));
  knn_measure_twin(&state->refiner.probe, problem, row, &state->nearest);
  tighten(state);
  descend(state, state->plan->tree.depth - 1, 0);
  measure_waiting(state);
  return knn_nearest_finish(state->plan->ctx, state->refiner.worker, &state->nearest);
}

static bool open_search(search *state, const descent *plan, int worker) {
  *state = (search){.plan = plan};
  return knn_refiner_init(plan->ctx, &state->refiner, worker, &plan->coder, &plan->problem->s);
}

static void find_homes(void *argument, size_t item, int worker) {
  descent *plan = argument;
  search state;
  if (!open_search(&state, plan, worker)) return;
  for (size_t i = item * ROWS_PER_TASK; i < knn_min((item + 1) * ROWS_PER_TASK, plan->batch->count);
       i++) {
    start_search(&state, plan->batch->first + i);
    size_t box = 0;
    float gaps[KNN_FANOUT];
    for (size_t level = plan->tree.depth - 1; level > 1; level--)
      box = box * KNN_FANOUT + closest(gaps, test_boxes(&state, level, box * KNN_FANOUT, gaps));
    plan->homes[i] = (uint32_t)box;
  }
  knn_probe_free(&state.refiner.probe);
}

static void solve_rows(void *argument, size_t item, int worker) {
  descent *plan = argument;
  knn_batch *batch = plan->batch;
  search state;
  if (!open_search(&state, plan, worker)) return;
  size_t end = knn_min((item + 1) * ROWS_PER_TASK, batch->count);
  for (size_t turn = item * ROWS_PER_TASK; turn < end && knn_ok(plan->ctx); turn++) {
    size_t i = knn_span_row(plan->turns, turn);
    if (turn + 1 < end) {
      size_t next = knn_span_row(plan->turns, turn + 1);
      __builtin_prefetch(knn_row(&plan->problem->r, batch->first + next));
      knn_prefetch_to_write(knn_batch_list(batch, next));
    }
    batch->lengths[i] = (uint32_t)solve(&state, batch->first + i, knn_batch_list(batch, i));
  }
  atomic_fetch_add(&plan->pairs, state.steps * KNN_FANOUT);
  knn_progress_advance(&plan->ctx->progress, (end - item * ROWS_PER_TASK) * plan->problem->s.count);
  knn_probe_free(&state.refiner.probe);
}

static bool next_batch(knn_plan *base, size_t first, knn_batch *batch) {
  descent *plan = (descent *)base;
  knn_context *ctx = plan->ctx;
  size_t count =
      knn_min(knn_min(plan->batch_rows, plan->largest_batch), plan->problem->r.count - first);
  size_t tasks = knn_divide_up(count, ROWS_PER_TASK);
  plan->batch_rows = 4 * count;
  plan->batch = batch;
  plan->homes = knn_alloc(ctx, count, sizeof *plan->homes);
  uint32_t *turns = NULL;
  if (knn_batch_reset(ctx, batch, first, count, knn_list_limit(plan->problem), NULL) &&
      knn_parallel(ctx, tasks, 60 * (double)count, find_homes, plan))
    turns = knn_sort_by_key(ctx, (knn_span){NULL, 0, count}, plan->homes);
  plan->turns = (knn_span){turns, 0, count};
  knn_parallel(ctx, tasks, plan->row_cost * (double)count, solve_rows, plan);
  plan->stats->pairs += atomic_exchange(&plan->pairs, 0);
  knn_free(turns);
  knn_free(plan->homes);
  return knn_ok(ctx);
}

static void close_plan(knn_plan *base) {
  descent *plan = (descent *)base;
  knn_box_tree_free(&plan->tree);
  knn_coder_free(&plan->coder);
  knn_free(plan);
}

/* Times a few rows' searches, by counting their steps, and gives up once they pass `allowed`. */
static bool trials_are_quick(descent *plan, double allowed) {
  const knn_problem *problem = plan->problem;
  double dimensions = (double)problem->s.shape.dimensions;
  double step_cost = STEP_COST + 160 * plan->coder.kernel->pace * dimensions;
  knn_neighbour *items = knn_alloc(plan->ctx, knn_list_limit(problem), sizeof *items);
  search state;
  open_search(&state, plan, 0);
  for (size_t i = 0; i < TRIALS && plan->row_cost < allowed && knn_ok(plan->ctx); i++) {
    solve(&state, i * problem->r.count / TRIALS, items);
    plan->row_cost =
        ((double)state.steps * step_cost + (double)state.measured * MEASURE_COST) / TRIALS;
  }
  knn_probe_free(&state.refiner.probe);
  knn_free(items);
  return plan->row_cost < allowed && knn_ok(plan->ctx);
}

static bool build(descent *plan, const knn_kernel *kernel) {
  const knn_problem *problem = plan->problem;
  knn_span useful = {0};
  if (knn_coder_fit(plan->ctx, &plan->coder, kernel, problem->options.metric, &problem->s) &&
      knn_useful_rows(plan->ctx, problem, NULL, false, &useful))
    knn_box_tree_build(plan->ctx, &plan->tree, &plan->coder, &problem->s, useful);
  knn_free((uint32_t *)useful.order);
  return knn_ok(plan->ctx);
}

knn_plan *knn_descent_try(knn_context *ctx, const knn_problem *problem, size_t memory,
                          const knn_kernel *kernel, double rival, knn_stats *stats) {
  knn_metric metric = problem->options.metric;
  size_t dimensions = problem->s.shape.dimensions;
  size_t tree_bytes = problem->s.count * knn_box_tree_row_bytes(dimensions);
  if (metric == KNN_DOT || metric == KNN_HAMMING || dimensions > KNN_TREE_DIMENSIONS ||
      problem->s.count < FEWEST_ROWS || tree_bytes > memory)
    return NULL;
  double building = (double)problem->s.count * (BUILD_COST + 4 * (double)dimensions);
  if (building > rival * (dimensions <= KNN_FEW_DIMENSIONS ? 0.5 : 0.08)) return NULL;

  descent *plan = knn_alloc(ctx, 1, sizeof *plan);
  if (!plan) return NULL;
  size_t list_bytes = (knn_list_limit(problem) + 2) * sizeof(knn_neighbour);
  size_t batch_bytes = knn_min(BATCH_BYTES, memory - tree_bytes / 2);
  *plan = (descent){.plan = {next_batch, close_plan},
                    .ctx = ctx,
                    .problem = problem,
                    .stats = stats,
                    .batch_rows = FIRST_BATCH_ROWS,
                    .largest_batch = knn_divide_up(batch_bytes, list_bytes)};
  if (!build(plan, kernel) || !trials_are_quick(plan, rival / (double)problem->r.count)) {
    close_plan(&plan->plan);
    return NULL;
  }
  stats->kernel = kernel->id;
  knn_progress_expect(&ctx->progress, (uint64_t)problem->r.count * problem->s.count);
  return &plan->plan;
}
