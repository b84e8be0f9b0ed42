#include "strategy/approx.h"

#include "base/memory.h"
#include "scan/priming.h"
#include "strategy/inexact.h"
#include "strategy/seeding.h"

#define CELLS_PER_ROOT 4
#define SMALLEST_CELL ((size_t)128)
#define MOST_ROUTES ((size_t)1 << 22)

/* Finding out whether cells pay may cost this share of the exact join. */
#define TRIAL_SHARE 0.15

/* A pair costs this much more here than in the exact schedule, where rows lie side by side. */
#define PAIR_COST 1.6

typedef struct approx {
  knn_inexact inexact;
  knn_cells cells;
  size_t probes;
  bool both_seek;
} approx;

/* Routing costs more with more cells, and visiting with fewer. */
static size_t cell_count(const knn_inexact *inexact) {
  const knn_problem *problem = inexact->scan.problem;
  double r = (double)problem->r.count;
  double s = (double)inexact->exact.useful.count;
  size_t count = (size_t)(CELLS_PER_ROOT * sqrt(2 * r * s / (r + s)));
  return knn_min(count, inexact->exact.useful.count / SMALLEST_CELL);
}

static bool worth_trying(const approx *state) {
  const knn_inexact *inexact = &state->inexact;
  const knn_problem *problem = inexact->scan.problem;
  size_t cells = cell_count(inexact);
  size_t useful = inexact->exact.useful.count;
  double sampled = (double)knn_recall_rows(problem, inexact->window.count, KNN_TO_STEER);
  double trial = sampled * (double)(useful + 2 * inexact->scan.lists.limit * cells);
  if (!state->cells.count)
    trial +=
        knn_cells_pairs(useful, cells) * (double)inexact->window.count / (double)problem->r.count;
  return cells > 1 && trial < TRIAL_SHARE * knn_inexact_exact_pairs(inexact);
}

/* Lowers each sampled pair's level to the probes at which one end visits the other's cell. */
static bool rank_pairs(approx *state, bool reversed, uint32_t *levels) {
  const knn_recall *recall = &state->inexact.steering;
  const knn_batch *truth = &recall->truth;
  knn_scan *scan = &state->inexact.scan;
  size_t count = truth->starts[recall->count];
  uint32_t *visitors = knn_alloc(scan->ctx, 2 * count, sizeof *visitors);
  if (!visitors) return false;
  uint32_t *targets = visitors + count;
  for (size_t i = 0; i < recall->count; i++) {
    for (size_t j = 0, at = truth->starts[i]; at < truth->starts[i + 1]; j++, at++) {
      uint32_t row = recall->rows[i];
      uint32_t neighbour = j < truth->lengths[i] ? truth->items[at].position : 0;
      visitors[at] = reversed ? neighbour : row;
      targets[at] = state->cells.homes[reversed ? row : neighbour];
      if (!reversed) levels[at] = neighbour == knn_twin_of(scan->problem, row) ? 0 : UINT32_MAX;
    }
  }
  if (knn_cells_rank(&state->cells, knn_scan_r_codes(scan), (knn_span){visitors, 0, count},
                     targets))
    for (size_t at = 0; at < count; at++) levels[at] = (uint32_t)knn_min(levels[at], targets[at]);
  knn_free(visitors);
  return knn_ok(scan->ctx);
}

static bool choose_probes(approx *state) {
  const knn_recall *recall = &state->inexact.steering;
  knn_context *ctx = state->inexact.scan.ctx;
  uint32_t *levels = knn_alloc(ctx, recall->truth.starts[recall->count], sizeof *levels);
  uint32_t level = 0;
  if (levels && rank_pairs(state, false, levels) &&
      (!state->both_seek || rank_pairs(state, true, levels)))
    knn_recall_level(recall, levels, &level);
  knn_free(levels);
  state->probes = knn_min(knn_max(level, 1), state->cells.count);
  return knn_ok(ctx);
}

/* The pairs that the window's visits would make, from those of the sampled rows. */
static double visiting_pairs(approx *state) {
  knn_inexact *inexact = &state->inexact;
  knn_span rows = {inexact->steering.rows, 0, inexact->steering.count};
  uint32_t *routes = knn_alloc(inexact->scan.ctx, rows.count * state->probes, sizeof *routes);
  double pairs = 0;
  if (routes &&
      knn_cells_route(&state->cells, knn_scan_r_codes(&inexact->scan), rows, state->probes, routes))
    for (size_t i = 0; i < rows.count * state->probes; i++)
      pairs += (double)knn_cells_members(&state->cells, routes[i]).count;
  knn_free(routes);
  return pairs * (double)inexact->window.count / (double)rows.count;
}

/* Rows that will meet their own cells need only bounds for a first reach, where those serve. */
static bool seed(approx *state, knn_meeting *meetings) {
  knn_scan *scan = &state->inexact.scan;
  knn_cells *cells = &state->cells;
  knn_span all = state->inexact.window;
  if (!state->both_seek || scan->problem->options.group_rule != KNN_GROUP_ANY ||
      !knn_priming_for(scan, all, all).held.count)
    return knn_seed(scan, cells, state->both_seek);
  for (size_t cell = 0; cell < cells->count; cell++) {
    knn_span members = knn_cells_members(cells, cell);
    meetings[cell] = knn_priming_for(scan, members, members);
  }
  return knn_scan_set_homes(scan, cells->homes) && knn_scan_run(scan, meetings, cells->count);
}

/* Each cell meets itself first, which gives every row a fair reach before the visits. */
static bool meet_at_home(approx *state, knn_meeting *meetings) {
  for (size_t cell = 0; cell < state->cells.count; cell++) {
    knn_span members = knn_cells_members(&state->cells, cell);
    meetings[cell] = (knn_meeting){members, members, KNN_BOTH_SEEK_ONCE};
  }
  return knn_scan_run(&state->inexact.scan, meetings, state->cells.count);
}

/* Routes some rows and inverts the routes, so that a cell meets all its visitors as one block. */
static bool visit(approx *state, knn_span rows, uint32_t *routes, uint32_t *visitors,
                  size_t *starts, knn_meeting *meetings) {
  knn_scan *scan = &state->inexact.scan;
  knn_cells *cells = &state->cells;
  if (!knn_cells_route(cells, knn_scan_r_codes(scan), rows, state->probes, routes)) return false;
  for (size_t i = 0; state->both_seek && i < rows.count; i++) {
    uint32_t home = cells->homes[knn_span_row(rows, i)];
    for (size_t at = i * state->probes; at < (i + 1) * state->probes; at++)
      routes[at] = routes[at] == home ? (uint32_t)cells->count : routes[at];
  }
  knn_bucket_rows(rows, routes, state->probes, cells->count + 1, starts, visitors);
  for (size_t cell = 0; cell < cells->count; cell++)
    meetings[cell] = (knn_meeting){knn_cells_members(cells, cell),
                                   {visitors, starts[cell], starts[cell + 1] - starts[cell]},
                                   state->both_seek ? KNN_BOTH_SEEK : KNN_STREAMED_SEEK};
  return knn_scan_run(scan, meetings, cells->count);
}

static bool search(knn_inexact *inexact) {
  approx *state = (approx *)inexact;
  knn_context *ctx = inexact->scan.ctx;
  const knn_cells *cells = &state->cells;
  knn_span rows = inexact->window;
  size_t most = knn_min(MOST_ROUTES, inexact->memory / (4 * sizeof(uint32_t))) / state->probes + 1;
  size_t step = knn_divide_up(rows.count, knn_divide_up(rows.count, most));
  uint32_t *routes = knn_alloc(ctx, 2 * step * state->probes, sizeof *routes);
  size_t *starts = knn_alloc(ctx, cells->count + 2, sizeof *starts);
  knn_meeting *meetings = knn_alloc(ctx, cells->count, sizeof *meetings);
  if (knn_ok(ctx)) seed(state, meetings);
  if (knn_ok(ctx) && state->both_seek) {
    meet_at_home(state, meetings);
    rows.order = cells->members;
    inexact->scan.lists.repeats = true; /* two rows may each visit the other's cell */
  }
  for (size_t first = 0; first < rows.count && knn_ok(ctx); first += step)
    visit(state, knn_span_part(rows, first, knn_min(step, rows.count - first)), routes,
          routes + step * state->probes, starts, meetings);
  knn_free(routes);
  knn_free(starts);
  knn_free(meetings);
  return knn_ok(ctx);
}

static bool plan(knn_inexact *inexact) {
  approx *state = (approx *)inexact;
  knn_scan *scan = &inexact->scan;
  knn_span useful = inexact->exact.useful;
  inexact->use_exact = !worth_trying(state);
  if (inexact->use_exact) return true;
  /* Under dot a row's best cells need not include its own, so nearness is not mutual. */
  state->both_seek = inexact->symmetric && scan->coder.form != KNN_FORM_INNER;
  if (!knn_recall_solve(&inexact->steering, scan, useful, KNN_TO_STEER)) return false;
  if (!state->cells.count && !knn_cells_build(&state->cells, scan, useful, cell_count(inexact)))
    return false;
  if (!choose_probes(state)) return false;

  double rows = (double)inexact->window.count;
  double visits = visiting_pairs(state);
  double filling = knn_recall_short_share(&inexact->steering) * rows * (double)useful.count;
  double cost = PAIR_COST * (visits + rows * (double)state->cells.count) + filling;
  inexact->use_exact = cost > knn_inexact_exact_pairs(inexact);
  if (inexact->use_exact) return knn_ok(scan->ctx);
  double windows = (double)(scan->problem->r.count - inexact->window.first) / rows;
  knn_progress_expect(&scan->ctx->progress, (uint64_t)(windows * (visits + filling)));
  return true;
}

static void close_state(knn_inexact *inexact) {
  knn_cells_free(&((approx *)inexact)->cells);
}

knn_plan *knn_approx_open(knn_context *ctx, const knn_problem *problem, size_t memory,
                          knn_stats *stats) {
  static const knn_inexact_calls calls = {.state_bytes = sizeof(approx),
                                          .memory_share = 0.15,
                                          .meets_only_near = true,
                                          .plan = plan,
                                          .search = search,
                                          .close = close_state};
  return knn_inexact_open(ctx, problem, memory, stats, &calls);
}
