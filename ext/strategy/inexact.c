#include "strategy/inexact.h"

#include "base/memory.h"
#include "strategy/shortcut.h"

/* On a large S, `approx` costs about as much as scanning this many pairs for each row of R. */
#define APPROX_PAIRS_PER_ROW 50000.0

double knn_inexact_exact_pairs(const knn_inexact *inexact) {
  return knn_exact_share(inexact->scan.problem) * (double)inexact->window.count *
         (double)inexact->exact.useful.count / (inexact->symmetric ? 2 : 1);
}

/* Fills those of `rows` whose lists, in `batch`, are short. Sets `*any` if there were some. */
static bool fill_short(knn_inexact *inexact, knn_span rows, const knn_batch *batch, bool *any) {
  knn_scan *scan = &inexact->scan;
  uint32_t *order = knn_alloc(scan->ctx, rows.count, sizeof *order);
  if (!order) return false;
  knn_span needy = {order, 0, 0};
  for (size_t i = 0; i < rows.count; i++)
    if (batch->lengths[i] < scan->lists.limit) order[needy.count++] = knn_span_row(rows, i);
  *any = needy.count > 0;
  if (*any) {
    scan->lists.repeats = true;
    if (inexact->calls->fill)
      inexact->calls->fill(inexact, needy);
    else
      knn_exact_meet(scan, needy, inexact->exact.useful);
  }
  knn_free(order);
  return knn_ok(scan->ctx);
}

/* The held-out rows are filled first, so that the estimate is of the lists that users get. */
static bool estimate_recall(knn_inexact *inexact) {
  const knn_recall *recall = &inexact->held_out;
  knn_span held_out = {recall->rows, 0, recall->count};
  knn_batch lists = {0};
  bool any;
  if (knn_scan_collect(&inexact->scan, held_out, &lists) &&
      fill_short(inexact, held_out, &lists, &any))
    inexact->recalled += (double)inexact->window.count * knn_recall_estimate(recall);
  knn_batch_free(&lists);
  inexact->scan.stats->recall =
      inexact->recalled / (double)(inexact->window.first + inexact->window.count);
  return knn_ok(inexact->scan.ctx);
}

static bool search_window(knn_inexact *inexact, size_t first) {
  knn_scan *scan = &inexact->scan;
  size_t left = scan->problem->r.count - first;
  /* Even windows: a small last one would be mostly sample. */
  size_t count = knn_divide_up(left, knn_divide_up(left, inexact->window_rows));
  inexact->window = (knn_span){NULL, first, count};
  inexact->symmetric = inexact->exact.symmetric && count == scan->problem->r.count;
  if (!knn_scan_begin(scan, first, count) || !inexact->calls->plan(inexact)) return false;
  if (inexact->use_exact || scan->lists.overflowed) return true;
  /* The join that gave the routes measures the recall, over all its passes. */
  if (scan->problem->routes) return inexact->calls->search(inexact);
  return knn_recall_solve(&inexact->held_out, scan, inexact->exact.useful, KNN_TO_REPORT) &&
         inexact->calls->search(inexact) && (scan->lists.overflowed || estimate_recall(inexact));
}

static bool collect_full_lists(knn_inexact *inexact, size_t first, knn_batch *batch) {
  knn_scan *scan = &inexact->scan;
  bool any;
  knn_lists_retire(&scan->lists, first);
  if (!knn_scan_collect_next(scan, first, inexact->window.first + inexact->window.count, batch))
    return false;
  knn_span rows = {NULL, first, batch->count};
  return fill_short(inexact, rows, batch, &any) && (!any || knn_scan_collect(scan, rows, batch));
}

static bool next_exact(knn_inexact *inexact, size_t first, knn_batch *batch) {
  knn_stats *stats = inexact->scan.stats;
  if (inexact->exact.scanned == 0) {
    size_t count = inexact->scan.problem->r.count;
    if (first == 0) stats->strategy = KNN_EXACT;
    stats->recall = (stats->recall * (double)first + (double)(count - first)) / (double)count;
    inexact->exact.symmetric &= first == 0;
    if (inexact->calls->meets_only_near &&
        !knn_scan_add_sketches(&inexact->scan, knn_exact_pairs(inexact->scan.problem)))
      return false;
  }
  return knn_exact_next(&inexact->exact, first, batch);
}

static bool next_batch(knn_plan *plan, size_t first, knn_batch *batch) {
  knn_inexact *inexact = (knn_inexact *)plan;
  while (!inexact->use_exact) {
    const knn_lists *lists = &inexact->scan.lists;
    if (first >= inexact->window.first + inexact->window.count && !search_window(inexact, first))
      return false;
    if (inexact->use_exact) break;
    if (!lists->overflowed && !collect_full_lists(inexact, first, batch)) return false;
    if (!lists->overflowed) return true;
    inexact->window_rows = knn_divide_up(inexact->window.count, 4);
    inexact->recalled = inexact->scan.stats->recall * (double)first;
    inexact->window.count = 0;
  }
  return next_exact(inexact, first, batch);
}

static void close_plan(knn_plan *plan) {
  knn_inexact *inexact = (knn_inexact *)plan;
  inexact->calls->close(inexact);
  knn_recall_free(&inexact->steering);
  knn_recall_free(&inexact->held_out);
  knn_exact_close(&inexact->exact);
  knn_scan_close(&inexact->scan);
  knn_free(inexact);
}

knn_plan *knn_inexact_open(knn_context *ctx, const knn_problem *problem, size_t memory,
                           knn_stats *stats, const knn_inexact_calls *calls) {
  /* Lists are never short, so where all eligible rows are wanted there is nothing to leave out. */
  if (knn_list_limit(problem) == problem->s.count && !problem->routes) {
    stats->strategy = KNN_EXACT;
    return knn_exact_open(ctx, problem, memory, stats);
  }
  double pairs = knn_exact_pairs(problem);
  if (!problem->options.window) {
    double rival = calls->meets_only_near
                       ? fmin(pairs, APPROX_PAIRS_PER_ROW * (double)problem->r.count)
                       : pairs;
    knn_plan *shortcut = knn_shortcut_open(ctx, problem, memory, rival, stats);
    if (shortcut) stats->strategy = KNN_EXACT;
    if (shortcut || !knn_ok(ctx)) return shortcut;
  }
  knn_inexact *inexact = knn_alloc(ctx, 1, calls->state_bytes);
  if (!inexact) return NULL;
  inexact->plan = (knn_plan){next_batch, close_plan};
  inexact->calls = calls;
  inexact->memory = (size_t)(calls->memory_share * (double)memory);
  if (!knn_scan_open(&inexact->scan, ctx, problem, memory - inexact->memory, pairs,
                     !calls->meets_only_near, stats) ||
      !knn_exact_start(&inexact->exact, &inexact->scan)) {
    close_plan(&inexact->plan);
    return NULL;
  }
  inexact->window_rows = inexact->exact.window_rows;
  return &inexact->plan;
}
