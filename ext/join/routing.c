#include "join/routing.h"

#include <math.h>

#include "base/memory.h"
#include "base/sort.h"
#include "scan/measure.h"
#include "strategy/projection.h"

#define CHUNK_BYTES ((size_t)1 << 20)
#define ELEMENTS_PER_POLL ((size_t)1 << 20)

double *knn_snapshot_project(knn_context *ctx, const knn_snapshot *snapshot,
                             const knn_options *options) {
  size_t row_bytes = knn_shape_bytes(snapshot->shape);
  size_t most = knn_min(knn_divide_up(CHUNK_BYTES, row_bytes), snapshot->count);
  knn_slices chunk = {knn_alloc(ctx, most, row_bytes), NULL};
  double *projections = knn_alloc(ctx, snapshot->count, sizeof *projections);
  for (size_t first = 0; first < snapshot->count && knn_ok(ctx); first += most) {
    size_t count = knn_min(most, snapshot->count - first);
    knn_rows rows = knn_slices_rows(&chunk, snapshot->shape, 0, count);
    if (knn_slices_load(ctx, &chunk, 0, snapshot, first, count))
      knn_project(ctx, options, &rows, projections + first);
  }
  knn_slices_free(&chunk);
  if (knn_ok(ctx)) return projections;
  knn_free(projections);
  return NULL;
}

/* The groups that rows are sorted by, if any. */
static const uint32_t *dividing(const knn_routing *routing, const uint32_t *groups) {
  return routing->inputs->whole.options.group_rule == KNN_GROUP_SAME ? groups : NULL;
}

bool knn_routing_start(knn_context *ctx, knn_routing *routing, const knn_inputs *inputs) {
  const knn_options *options = &inputs->whole.options;
  size_t count = inputs->s->count;
  *routing = (knn_routing){.inputs = inputs};
  double *projections = knn_snapshot_project(ctx, inputs->s, options);
  if (projections) knn_partitions_cut(ctx, &routing->partitions, options, projections, count);
  knn_free(projections);
  if (knn_ok(ctx) && options->group_rule != KNN_GROUP_ANY) {
    routing->groups = knn_alloc(ctx, count, sizeof *routing->groups);
    if (routing->groups)
      knn_spool_read(ctx, &inputs->s->groups, 0, routing->groups, count * sizeof(uint32_t));
  }
  if (knn_ok(ctx))
    routing->order =
        knn_sort_by_keys(ctx, (knn_span){NULL, 0, count}, dividing(routing, routing->groups),
                         routing->partitions.parts);
  return knn_ok(ctx);
}

/* Rows of R go outward through S together, each until it has passed k eligible rows. */
typedef struct walk {
  knn_context *ctx;
  knn_routing *routing;
  knn_problem problem; /* the slice of R against all of S, whose vectors are out of reach */
  uint32_t *found;     /* for each row of R */
  void *vector;        /* the row of S being passed, read only if distance can rule it out */
  knn_probe probe;
  size_t unpolled;
} walk;

static bool is_eligible(const walk *state, uint32_t r, uint32_t s) {
  const knn_problem *problem = &state->problem;
  if (problem->options.twin_rule == KNN_TWIN_EXCLUDED && s == problem->twins[r]) return false;
  return knn_groups_allow(problem, r, s) &&
         (!state->vector ||
          knn_distance_allowed(&problem->options,
                               knn_measure(&state->probe, knn_row(&problem->r, r))));
}

/* Gives `width` to those of `rows` for which `s` is the k-th, and returns how many are left. */
static size_t pass_row(walk *state, uint32_t s, uint32_t width, uint32_t *rows, size_t count) {
  knn_shape shape = state->problem.s.shape;
  size_t bytes = knn_shape_bytes(shape);
  if (state->vector) {
    if (!knn_spool_read(state->ctx, &state->routing->inputs->s->vectors, (uint64_t)s * bytes,
                        state->vector, bytes))
      return 0;
    knn_probe_set(&state->probe, shape.type, state->vector);
  }
  size_t left = 0;
  for (size_t i = 0; i < count; i++) {
    state->found[rows[i]] += is_eligible(state, rows[i], s);
    if (state->found[rows[i]] < state->problem.options.k)
      rows[left++] = rows[i];
    else
      state->routing->r_widths[rows[i]] = width;
    if ((state->unpolled += shape.dimensions + 64) < ELEMENTS_PER_POLL) continue;
    state->unpolled = 0;
    if (!knn_poll(state->ctx, 0)) return 0;
  }
  return left;
}

/* `rows` share a partition, and under group=same a group. */
static void walk_outward(walk *state, uint32_t *rows, size_t count) {
  const knn_routing *routing = state->routing;
  const knn_problem *problem = &state->problem;
  const uint32_t *parts = routing->partitions.parts;
  uint32_t home = routing->r_parts[rows[0]];
  knn_span line = {routing->order, 0, problem->s.count};
  const uint32_t *groups = dividing(routing, problem->r.groups);
  if (groups) line = knn_keys_between(line, routing->groups, groups[rows[0]], groups[rows[0]]);
  for (size_t i = 0; i < count; i++) routing->r_widths[rows[i]] = UINT32_MAX;
  if (line.count <= problem->options.k) return;
  size_t left = knn_count_below(line, parts, home);
  for (size_t right = left; count && (left || right < line.count);) {
    uint32_t left_gap = left ? home - parts[knn_span_row(line, left - 1)] : UINT32_MAX;
    uint32_t right_gap = right < line.count ? parts[knn_span_row(line, right)] - home : UINT32_MAX;
    uint32_t s = knn_span_row(line, left_gap < right_gap ? --left : right++);
    size_t width = knn_max(knn_min(left_gap, right_gap), (size_t)problem->options.window);
    count = pass_row(state, s, (uint32_t)width, rows, count);
  }
}

static void find_widths(walk *state) {
  const uint32_t *parts = state->routing->r_parts;
  const uint32_t *groups = dividing(state->routing, state->problem.r.groups);
  size_t count = state->problem.r.count;
  uint32_t *rows = knn_sort_by_keys(state->ctx, (knn_span){NULL, 0, count}, groups, parts);
  for (size_t first = 0, end = 0; first < count && knn_poll(state->ctx, 0); first = end) {
    while (end < count && parts[rows[end]] == parts[rows[first]] &&
           (!groups || groups[rows[end]] == groups[rows[first]]))
      end++;
    walk_outward(state, rows + first, end - first);
  }
  knn_free(rows);
}

bool knn_routing_route(knn_context *ctx, knn_routing *routing, const knn_rows *r,
                       const uint32_t *twins) {
  walk state = {.ctx = ctx, .routing = routing, .problem = routing->inputs->whole};
  const knn_options *options = &state.problem.options;
  state.problem.r = *r;
  state.problem.s.groups = routing->groups;
  state.problem.twins = twins;
  knn_free(routing->r_parts);
  knn_free(routing->r_widths);
  routing->r_parts = knn_partitions_route(ctx, &routing->partitions, options, r);
  routing->r_widths = knn_alloc(ctx, r->count, sizeof *routing->r_widths);
  state.found = knn_alloc(ctx, r->count, sizeof *state.found);
  if (isfinite(options->radius) || options->min_distance > 0) {
    state.vector = knn_alloc(ctx, 1, knn_shape_bytes(r->shape));
    knn_probe_init(ctx, &state.probe, knn_kernel_pick(ctx, options->kernel, 0), options->metric,
                   r->shape);
  }
  if (knn_ok(ctx)) find_widths(&state);
  knn_probe_free(&state.probe);
  knn_free(state.vector);
  knn_free(state.found);
  return knn_ok(ctx);
}

void knn_routing_free(knn_routing *routing) {
  knn_partitions_free(&routing->partitions);
  knn_free(routing->groups);
  knn_free(routing->order);
  knn_free(routing->r_parts);
  knn_free(routing->r_widths);
}
