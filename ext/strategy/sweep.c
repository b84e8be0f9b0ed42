#include "strategy/sweep.h"

#include "base/memory.h"
#include "strategy/exact.h"
#include "strategy/projection.h"

#define AGENDA_SIZE ((size_t)1024)

/* A list that is still short after so many widenings may never fill. */
#define HOPEFUL_ROUNDS ((size_t)3)

/* Rows of R that meet the same rows of S: one partition's, or one group's part of those. */
typedef struct cell {
  knn_span rows;
  uint32_t part, least_width;
  knn_span eligible; /* of the sweep's order: all of it, or the group's share */
} cell;

static bool by_group(const knn_sweep *sweep) {
  return sweep->scan->problem->options.group_rule == KNN_GROUP_SAME;
}

static uint32_t part_of(const knn_sweep *sweep, uint32_t r) {
  return sweep->r_parts[r - sweep->scan->lists.first];
}

static uint32_t least_width(const knn_sweep *sweep, uint32_t r) {
  const knn_routes *given = sweep->scan->problem->routes;
  return given ? given->r_widths[r] : 0;
}

/* Rows of the window in a new array, cell by cell. */
static uint32_t *sort_seekers(const knn_sweep *sweep, knn_span rows) {
  knn_context *ctx = sweep->scan->ctx;
  const knn_problem *problem = sweep->scan->problem;
  uint32_t first = (uint32_t)sweep->scan->lists.first;
  uint32_t *offsets = problem->routes ? knn_sort_by_key(ctx, rows, problem->routes->r_widths)
                                      : knn_alloc(ctx, rows.count, sizeof *offsets);
  if (!offsets) return NULL;
  if (problem->routes) rows = (knn_span){offsets, 0, rows.count};
  for (size_t i = 0; i < rows.count; i++) offsets[i] = knn_span_row(rows, i) - first;
  uint32_t *sorted =
      knn_sort_by_keys(ctx, (knn_span){offsets, 0, rows.count},
                       by_group(sweep) ? problem->r.groups + first : NULL, sweep->r_parts);
  for (size_t i = 0; sorted && i < rows.count; i++) sorted[i] += first;
  knn_free(offsets);
  return sorted;
}

/* Takes the last cell off the sorted rows. False when there is none, or on a failure. */
static bool take_cell(const knn_sweep *sweep, knn_span *sorted, cell *taken) {
  const knn_problem *problem = sweep->scan->problem;
  if (!sorted->count || !knn_poll(sweep->scan->ctx, 0) || sweep->scan->lists.overflowed)
    return false;
  size_t end = sorted->count;
  uint32_t last = knn_span_row(*sorted, end - 1);
  *taken = (cell){.part = part_of(sweep, last),
                  .least_width = least_width(sweep, last),
                  .eligible = {sweep->order, 0, sweep->useful.count}};
  for (; sorted->count; sorted->count--) {
    uint32_t row = knn_span_row(*sorted, sorted->count - 1);
    if (part_of(sweep, row) != taken->part || least_width(sweep, row) != taken->least_width ||
        (by_group(sweep) && problem->r.groups[row] != problem->r.groups[last]))
      break;
  }
  taken->rows = knn_span_part(*sorted, sorted->count, end - sorted->count);
  if (by_group(sweep))
    taken->eligible = knn_keys_between(taken->eligible, problem->s.groups, problem->r.groups[last],
                                       problem->r.groups[last]);
  return true;
}

/* What a cell meets at this width. */
static knn_span within(const knn_sweep *sweep, const cell *seekers, uint32_t width) {
  return knn_keys_between(seekers->eligible, sweep->s_parts, knn_left(seekers->part, width),
                          (uint64_t)seekers->part + width);
}

/* What lies in `outer` before `inner`, and what after it. */
static knn_span left_of(knn_span inner, knn_span outer) {
  return knn_span_part(outer, 0, inner.first - outer.first);
}

static knn_span right_of(knn_span inner, knn_span outer) {
  size_t skipped = inner.first + inner.count - outer.first;
  return knn_span_part(outer, skipped, outer.count - skipped);
}

static bool run_agenda(knn_sweep *sweep) {
  size_t count = sweep->planned;
  sweep->planned = 0;
  return knn_scan_run(sweep->scan, sweep->agenda, count);
}

static void plan_meeting(knn_sweep *sweep, knn_span held, knn_span streamed, knn_flow flow) {
  if (!streamed.count) return;
  sweep->agenda[sweep->planned++] = (knn_meeting){held, streamed, flow};
  if (sweep->planned == AGENDA_SIZE) run_agenda(sweep);
}

static const uint32_t *cut_line(knn_sweep *sweep) {
  knn_context *ctx = sweep->scan->ctx;
  const knn_problem *problem = sweep->scan->problem;
  double *projections = knn_alloc(ctx, problem->s.count, sizeof *projections);
  if (projections && knn_project(ctx, &problem->options, &problem->s, projections))
    knn_partitions_cut(ctx, &sweep->partitions, &problem->options, projections, problem->s.count);
  knn_free(projections);
  return sweep->partitions.parts;
}

bool knn_sweep_start(knn_sweep *sweep, knn_scan *scan, knn_span useful) {
  const knn_problem *problem = scan->problem;
  *sweep = (knn_sweep){.scan = scan,
                       .useful = useful,
                       .agenda = knn_alloc(scan->ctx, AGENDA_SIZE, sizeof *sweep->agenda)};
  sweep->s_parts = problem->routes ? problem->routes->s_parts : cut_line(sweep);
  if (knn_ok(scan->ctx))
    sweep->order = knn_sort_by_keys(scan->ctx, useful, by_group(sweep) ? problem->s.groups : NULL,
                                    sweep->s_parts);
  return knn_ok(scan->ctx);
}

bool knn_sweep_route(knn_sweep *sweep) {
  const knn_scan *scan = sweep->scan;
  const knn_problem *problem = scan->problem;
  if (problem->routes || problem->same) {
    sweep->r_parts =
        (problem->routes ? problem->routes->r_parts : sweep->s_parts) + scan->lists.first;
    return true;
  }
  knn_rows rows = knn_rows_slice(&problem->r, scan->lists.first, scan->lists.count);
  knn_free(sweep->routed);
  sweep->r_parts = sweep->routed =
      knn_partitions_route(scan->ctx, &sweep->partitions, &problem->options, &rows);
  return knn_ok(scan->ctx);
}

uint32_t knn_sweep_gap(const knn_sweep *sweep, uint32_t r, uint32_t s) {
  uint32_t a = part_of(sweep, r);
  uint32_t b = sweep->s_parts[s];
  return a > b ? a - b : b - a;
}

double knn_sweep_cost(const knn_sweep *sweep, uint32_t width, bool symmetric) {
  knn_span sorted = {NULL, sweep->scan->lists.first, sweep->scan->lists.count};
  uint32_t *order = sort_seekers(sweep, sorted);
  sorted = (knn_span){order, 0, sorted.count};
  double cost = 0;
  for (cell next; take_cell(sweep, &sorted, &next);)
    cost += (double)knn_round_up(next.rows.count, KNN_PANEL_ROWS) *
            (double)(within(sweep, &next, width).count / (symmetric ? 2 : 1) + KNN_TILE_ROWS);
  knn_free(order);
  return cost;
}

/* From the line's end backwards, so that under symmetry every row meets near partitions first. */
bool knn_sweep_meet(knn_sweep *sweep, knn_span rows, uint32_t width, bool symmetric) {
  uint32_t *order = symmetric ? NULL : sort_seekers(sweep, rows);
  knn_span sorted = {symmetric ? sweep->order : order, 0, rows.count};
  for (cell next; take_cell(sweep, &sorted, &next);) {
    knn_span outer = within(sweep, &next, (uint32_t)knn_max(width, next.least_width));
    knn_span start = knn_span_part(within(sweep, &next, 0), 0, 0);
    plan_meeting(sweep, next.rows, right_of(start, outer),
                 symmetric ? KNN_BOTH_SEEK_ONCE : KNN_HELD_SEEK);
    if (!symmetric) plan_meeting(sweep, next.rows, left_of(start, outer), KNN_HELD_SEEK);
  }
  run_agenda(sweep);
  knn_free(order);
  return knn_ok(sweep->scan->ctx);
}

/* Moves the rows whose lists are short to the front and returns their count. Sets `*missing` to
 * the fewest neighbours that one of them lacks. */
static size_t short_rows_first(knn_scan *scan, uint32_t *rows, size_t count, size_t *missing) {
  knn_batch lists = {0};
  size_t found = 0;
  *missing = scan->lists.limit;
  if (knn_scan_collect(scan, (knn_span){rows, 0, count}, &lists))
    for (size_t i = 0; i < count; i++) {
      if (lists.lengths[i] == scan->lists.limit) continue;
      *missing = knn_min(*missing, scan->lists.limit - lists.lengths[i]);
      uint32_t row = rows[i];
      rows[i] = rows[found];
      rows[found++] = row;
    }
  knn_batch_free(&lists);
  return found;
}

/* The least width at which a cell meets so many rows, or else all that it may. */
static uint32_t width_holding(const knn_sweep *sweep, const cell *seekers, size_t count) {
  uint32_t low = 0;
  for (uint32_t high = (uint32_t)sweep->partitions.list.count; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    if (within(sweep, seekers, middle).count < knn_min(count, seekers->eligible.count))
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* Each round skips the widths that hold too few rows to fill any list. `rows` are the cell's.
 * Returns how many, at their front, have further to look when the rounds run out. */
static size_t widen_cell(knn_sweep *sweep, const cell *seekers, uint32_t *rows, uint32_t width,
                         size_t rounds) {
  knn_span met = within(sweep, seekers, width);
  knn_span held = {rows, 0, seekers->rows.count};
  while (met.count < seekers->eligible.count && !sweep->scan->lists.overflowed) {
    size_t missing;
    held.count = short_rows_first(sweep->scan, rows, held.count, &missing);
    if (!held.count || !rounds--) return held.count;
    knn_span wider = within(sweep, seekers, width_holding(sweep, seekers, met.count + missing));
    plan_meeting(sweep, held, right_of(met, wider), KNN_HELD_SEEK);
    plan_meeting(sweep, held, left_of(met, wider), KNN_HELD_SEEK);
    run_agenda(sweep);
    met = wider;
  }
  return 0;
}

/* Returns how many rows have further to look, and lists them in `unfinished`. */
static size_t widen(knn_sweep *sweep, knn_span rows, uint32_t width, size_t rounds,
                    uint32_t *unfinished) {
  uint32_t *order = sort_seekers(sweep, rows);
  knn_span sorted = {order, 0, order ? rows.count : 0};
  size_t count = 0;
  for (cell next; order && take_cell(sweep, &sorted, &next);) {
    uint32_t *members = order + next.rows.first;
    size_t left = widen_cell(sweep, &next, members, width, rounds);
    memcpy(unfinished + count, members, left * sizeof *members);
    count += left;
  }
  knn_free(order);
  return count;
}

/* Under a radius most short lists never fill, and the exact schedule is the quickest way to show
 * it. Rows whose lists it does fill have looked too far, and start again. */
bool knn_sweep_fill(knn_sweep *sweep, knn_span rows, uint32_t width) {
  knn_scan *scan = sweep->scan;
  uint32_t *doubtful = knn_alloc(scan->ctx, rows.count, sizeof *doubtful);
  size_t count = doubtful ? widen(sweep, rows, width, HOPEFUL_ROUNDS, doubtful) : 0;
  if (count && knn_exact_meet(scan, (knn_span){doubtful, 0, count}, sweep->useful)) {
    size_t missing;
    size_t settled = short_rows_first(scan, doubtful, count, &missing);
    knn_span again = {doubtful, settled, count - settled};
    for (size_t i = settled; i < count; i++) knn_lists_forget(&scan->lists, doubtful[i]);
    if (knn_sweep_meet(sweep, again, width, false)) widen(sweep, again, width, SIZE_MAX, doubtful);
  }
  knn_free(doubtful);
  return knn_ok(scan->ctx);
}

void knn_sweep_free(knn_sweep *sweep) {
  knn_partitions_free(&sweep->partitions);
  knn_free(sweep->order);
  knn_free(sweep->routed);
  knn_free(sweep->agenda);
  *sweep = (knn_sweep){0};
}
