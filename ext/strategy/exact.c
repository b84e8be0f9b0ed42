#include "strategy/exact.h"

#include "base/memory.h"
#include "base/random.h"
#include "scan/priming.h"
#include "strategy/copies.h"
#include "strategy/seeding.h"
#include "strategy/shortcut.h"

#define FIRST_BATCH_ROWS ((size_t)512) /* for each thread */
#define LAST_BATCH_ROWS ((size_t)4096)

#define GROUP_TRIALS 2048

/* Seeding takes cells of about so many rows, or more for a large k, if making them is a small share
 * of the scan. */
#define SEEDING_CELL_ROWS ((size_t)512)
#define SEEDING_SHARE 0.1

static bool by_group(const knn_problem *problem) {
  return problem->options.group_rule == KNN_GROUP_SAME;
}

double knn_exact_share(const knn_problem *problem) {
  if (!by_group(problem)) return 1;
  knn_random random = knn_random_start(0, "groups");
  int same = 1;
  for (int i = 1; i < GROUP_TRIALS; i++) {
    size_t r = knn_random_below(&random, problem->r.count);
    same += knn_groups_allow(problem, r, knn_random_below(&random, problem->s.count));
  }
  return (double)same / GROUP_TRIALS;
}

double knn_exact_pairs(const knn_problem *problem) {
  return knn_exact_share(problem) * (double)problem->r.count * (double)problem->s.count /
         (problem->same ? 2 : 1);
}

bool knn_exact_start(knn_exact *exact, knn_scan *scan) {
  const knn_problem *problem = scan->problem;
  *exact = (knn_exact){.scan = scan,
                       .window_rows = knn_scan_window_limit(scan),
                       .batch_rows = FIRST_BATCH_ROWS * (size_t)scan->ctx->threads};
  if (!knn_useful_rows(scan->ctx, problem, scan->s_full.terms, problem->same, &exact->useful))
    return false;
  exact->order = (uint32_t *)exact->useful.order;
  exact->symmetric = problem->same && !exact->order && problem->r.count <= exact->window_rows;
  if (by_group(problem)) {
    uint32_t *sorted = knn_sort_by_key(scan->ctx, exact->useful, problem->s.groups);
    knn_free(exact->order);
    exact->useful.order = exact->order = sorted;
  }
  return knn_ok(scan->ctx);
}

/* Where the run of seekers from `first` ends: after its group, or after as many small groups as
 * fit in a panel. */
static size_t run_end(knn_span seekers, const uint32_t *groups, size_t first) {
  knn_span rest = knn_span_part(seekers, first, seekers.count - first);
  if (rest.count <= KNN_PANEL_ROWS) return seekers.count;
  uint32_t next = groups[knn_span_row(rest, KNN_PANEL_ROWS)];
  return first + knn_count_below(rest, groups, next + (next == groups[knn_span_row(rest, 0)]));
}

/* Whether the groups allow all of a meeting's pairs. */
static bool is_unrestricted(const knn_problem *problem, const knn_meeting *meeting) {
  if (!by_group(problem)) return problem->options.group_rule == KNN_GROUP_ANY;
  return problem->r.groups[knn_span_row(meeting->held, 0)] ==
         problem->r.groups[knn_span_row(meeting->held, meeting->held.count - 1)];
}

/* Tables often drift from first row to last, so held rows are primed by those as far along their
 * meeting. */
static bool prime(knn_scan *scan, const knn_meeting *meetings, size_t count) {
  knn_meeting *primings = NULL;
  size_t capacity = 0;
  size_t made = 0;
  for (const knn_meeting *each = meetings; each < meetings + count; each++) {
    size_t held = is_unrestricted(scan->problem, each) ? each->held.count : 0;
    for (size_t first = 0; first < held; first += KNN_PRIMING_ROWS) {
      if (!knn_reserve(scan->ctx, &primings, &capacity, made + 1, sizeof *primings)) break;
      size_t along = knn_min((uint64_t)first * each->streamed.count / held,
                             knn_left(each->streamed.count, KNN_PRIMING_ROWS));
      primings[made++] = knn_priming_for(
          scan, knn_span_part(each->held, first, knn_min(KNN_PRIMING_ROWS, held - first)),
          knn_span_part(each->streamed, along, each->streamed.count - along));
    }
  }
  if (knn_ok(scan->ctx)) knn_scan_run(scan, primings, made);
  knn_free(primings);
  return knn_ok(scan->ctx);
}

/* Each run of the window's rows, sorted by group, meets the rows of S in the same groups. */
static bool meet_by_group(knn_scan *scan, knn_span window, knn_span useful, bool symmetric) {
  const knn_problem *problem = scan->problem;
  uint32_t *sorted = symmetric ? NULL : knn_sort_by_key(scan->ctx, window, problem->r.groups);
  knn_span seekers = symmetric ? useful : (knn_span){sorted, 0, window.count};
  knn_meeting *meetings = NULL;
  size_t capacity = 0;
  size_t count = 0;
  for (size_t first = 0, end; first < seekers.count && knn_poll(scan->ctx, 0); first = end) {
    if (!knn_reserve(scan->ctx, &meetings, &capacity, count + 1, sizeof *meetings)) break;
    end = run_end(seekers, problem->r.groups, first);
    uint64_t lowest = problem->r.groups[knn_span_row(seekers, first)];
    uint64_t highest = problem->r.groups[knn_span_row(seekers, end - 1)];
    size_t from = knn_count_below(useful, problem->s.groups, lowest);
    size_t to = knn_count_below(useful, problem->s.groups, highest + 1);
    meetings[count++] = (knn_meeting){knn_span_part(seekers, first, end - first),
                                      knn_span_part(useful, from, to - from),
                                      symmetric ? KNN_BOTH_SEEK_ONCE : KNN_HELD_SEEK};
  }
  if (knn_ok(scan->ctx) && prime(scan, meetings, count)) knn_scan_run(scan, meetings, count);
  knn_free(meetings);
  knn_free(sorted);
  return knn_ok(scan->ctx);
}

bool knn_exact_meet(knn_scan *scan, knn_span rows, knn_span useful) {
  if (by_group(scan->problem)) return meet_by_group(scan, rows, useful, false);
  return knn_scan_run(scan, &(knn_meeting){rows, useful, KNN_HELD_SEEK}, 1);
}

static bool prime_window(const knn_exact *exact, size_t first, size_t count) {
  return prime(exact->scan, &(knn_meeting){{NULL, first, count}, exact->useful, KNN_HELD_SEEK}, 1);
}

static bool begin_window(knn_exact *exact, size_t first, size_t count) {
  knn_scan *scan = exact->scan;
  const knn_problem *problem = scan->problem;
  knn_guessing_end_window(&exact->guessing);
  if (!knn_scan_begin(scan, first, count)) return false;
  /* A group's rows are each other's neighbours, so they are best collected together. */
  if (by_group(problem)) return knn_scan_set_homes(scan, problem->r.groups + first);
  if (knn_guess(&exact->guessing, scan, exact->useful) || !knn_ok(scan->ctx))
    return knn_ok(scan->ctx);
  size_t useful = exact->useful.count;
  size_t cell_rows = knn_min(knn_max(SEEDING_CELL_ROWS, 64 * scan->lists.limit),
                             knn_min(useful / 16, 4 * SEEDING_CELL_ROWS));
  if (!scan->lists.tracked || 4 * scan->lists.limit > cell_rows ||
      scan->coder.form >= KNN_FORM_ABSOLUTE)
    return prime_window(exact, first, count);
  size_t cells = useful / cell_rows;
  if (knn_cells_pairs(useful, cells) > SEEDING_SHARE * knn_exact_pairs(problem))
    return prime_window(exact, first, count);
  return (exact->cells.count || knn_cells_build(&exact->cells, scan, exact->useful, cells)) &&
         knn_seed(scan, &exact->cells, exact->symmetric);
}

/* Lets some rows from `first` meet all that they have yet to. */
static bool scan_more(knn_exact *exact, size_t first) {
  knn_scan *scan = exact->scan;
  const knn_problem *problem = scan->problem;
  size_t left = problem->r.count - first;
  /* Groups are scattered through R, so only a large window fills panels from one group. */
  size_t wanted = by_group(problem) ? left : knn_min(exact->batch_rows, left);
  knn_span rows = {NULL, first, exact->symmetric ? wanted : knn_min(wanted, exact->window_rows)};
  if ((!exact->symmetric || first == 0) &&
      !begin_window(exact, first, exact->symmetric ? left : rows.count))
    return false;
  double pairs = (double)left * (double)(exact->symmetric ? left / 2 : exact->useful.count);
  knn_progress_expect(&scan->ctx->progress, (uint64_t)pairs);

  knn_meeting meeting = exact->symmetric
                            ? (knn_meeting){rows, {NULL, first, left}, KNN_BOTH_SEEK_ONCE}
                            : (knn_meeting){rows, exact->useful, KNN_HELD_SEEK};
  if (!(by_group(problem) ? meet_by_group(scan, rows, exact->useful, exact->symmetric)
                          : knn_scan_run(scan, &meeting, 1)))
    return false;
  if (scan->lists.overflowed) {
    exact->symmetric = false;
    exact->window_rows = knn_divide_up(rows.count, 4);
  } else {
    exact->scanned = first + rows.count;
    exact->batch_rows =
        knn_min(2 * exact->batch_rows, LAST_BATCH_ROWS * (size_t)scan->ctx->threads);
  }
  return true;
}

bool knn_exact_next(knn_exact *exact, size_t first, knn_batch *batch) {
  while (exact->scanned <= first)
    if (!scan_more(exact, first)) return false;
  knn_lists_retire(&exact->scan->lists, first);
  return knn_scan_collect_next(exact->scan, first, exact->scanned, batch) &&
         knn_guessing_mend(&exact->guessing, exact->scan, exact->useful, batch);
}

void knn_exact_close(knn_exact *exact) {
  knn_guessing_end_window(&exact->guessing);
  knn_cells_free(&exact->cells);
  knn_free(exact->order);
}

typedef struct exact_plan {
  knn_plan plan;
  knn_scan scan;
  knn_exact exact;
} exact_plan;

static bool next_batch(knn_plan *plan, size_t first, knn_batch *batch) {
  return knn_exact_next(&((exact_plan *)plan)->exact, first, batch);
}

static void close_plan(knn_plan *plan) {
  exact_plan *state = (exact_plan *)plan;
  knn_exact_close(&state->exact);
  knn_scan_close(&state->scan);
  knn_free(state);
}

knn_plan *knn_exact_open(knn_context *ctx, const knn_problem *problem, size_t memory,
                         knn_stats *stats) {
  double pairs = knn_exact_pairs(problem);
  knn_plan *shortcut = knn_shortcut_open(ctx, problem, memory, pairs, stats);
  if (shortcut || !knn_ok(ctx)) return shortcut;
  exact_plan *state = knn_alloc(ctx, 1, sizeof *state);
  if (!state) return NULL;
  state->plan = (knn_plan){next_batch, close_plan};

  if (knn_scan_open(&state->scan, ctx, problem, memory, pairs, true, stats) &&
      knn_exact_start(&state->exact, &state->scan))
    return &state->plan;
  close_plan(&state->plan);
  return NULL;
}
