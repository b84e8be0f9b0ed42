#include "strategy/guessing.h"

#include "base/memory.h"
#include "scan/priming.h"
#include "strategy/recall.h"

#define FEWEST_ROWS 4096

/* A guess may exceed the typical truth by this part of that, and of its gap to the gauge. */
#define MOST_EXCESS 0.15F
#define MOST_OF_GAP 0.35F

#define MOST_DIMENSIONS 8192 /* beyond this, gauging a panel is too long to go without a poll */

/* Later windows do without guesses once one row in so many has to be scanned again. */
#define ROWS_PER_MISS 8

static bool may_guess(const knn_scan *scan, knn_span useful) {
  const knn_problem *problem = scan->problem;
  return problem->r.count >= FEWEST_ROWS && useful.count >= FEWEST_ROWS &&
         scan->coder.form != KNN_FORM_INNER && !isfinite(problem->options.radius) &&
         problem->options.group_rule == KNN_GROUP_ANY && scan->lists.tracked &&
         !scan->basis.width && scan->s_full.stride <= MOST_DIMENSIONS;
}

static bool gauge(knn_scan *scan, knn_span rows, knn_span useful) {
  knn_span some = knn_span_part(useful, 0, KNN_PRIMING_ROWS);
  return knn_scan_run(scan, &(knn_meeting){rows, some, KNN_HELD_GAUGE}, 1);
}

/* Infinite for a short list. */
static double farthest(const knn_scan *scan, const knn_batch *batch, size_t i) {
  size_t limit = scan->lists.limit;
  return batch->lengths[i] == limit ? knn_batch_list(batch, i)[limit - 1].distance : INFINITY;
}

/* The largest of n sampled shares fails for one row in n + 1. */
static float choose_share(knn_scan *scan, knn_span useful) {
  knn_recall sample = {0};
  float largest = 0;
  float mean = 0;
  if (knn_recall_solve(&sample, scan, useful, KNN_TO_GUESS))
    gauge(scan, (knn_span){sample.rows, 0, sample.count}, useful);
  for (size_t i = 0; i < sample.count && knn_ok(scan->ctx); i++) {
    float share = knn_coder_key(&scan->coder, farthest(scan, &sample.truth, i)) /
                  knn_lists_reach(&scan->lists, sample.rows[i]);
    knn_lists_forget(&scan->lists, sample.rows[i]);
    largest = fmaxf(largest, share);
    mean += share / (float)sample.count;
  }
  knn_recall_free(&sample);
  return largest - mean < fminf(MOST_EXCESS * mean, MOST_OF_GAP * fabsf(1 - mean)) ? largest : 0;
}

bool knn_guess(knn_guessing *guessing, knn_scan *scan, knn_span useful) {
  knn_lists *lists = &scan->lists;
  if (!guessing->tried && may_guess(scan, useful)) guessing->share = choose_share(scan, useful);
  guessing->tried = true;
  if (guessing->share == 0) return false;
  guessing->reaches = knn_alloc(scan->ctx, lists->count, sizeof *guessing->reaches);
  if (!guessing->reaches || !gauge(scan, (knn_span){NULL, lists->first, lists->count}, useful))
    return false;
  for (size_t i = 0; i < lists->count; i++) {
    guessing->reaches[i] = guessing->share * knn_lists_reach(lists, lists->first + i);
    knn_lists_set_reach(lists, lists->first + i, guessing->reaches[i]);
  }
  lists->guessed = true;
  return true;
}

/* Empties the lists whose guess was wrong, and names their rows in `missed`. */
static size_t find_misses(const knn_guessing *guessing, knn_scan *scan, const knn_batch *batch,
                          uint32_t *missed) {
  knn_lists *lists = &scan->lists;
  size_t count = 0;
  for (size_t i = 0; i < batch->count; i++) {
    size_t row = batch->first + i;
    double distance = farthest(scan, batch, i);
    if (knn_coder_key(&scan->coder, distance) <= guessing->reaches[row - lists->first]) continue;
    knn_lists_forget(lists, row);
    knn_lists_restrict(lists, row, distance);
    missed[count++] = (uint32_t)row;
  }
  return count;
}

bool knn_guessing_mend(knn_guessing *guessing, knn_scan *scan, knn_span useful, knn_batch *batch) {
  if (!guessing->reaches) return true;
  uint32_t *missed = knn_alloc(scan->ctx, batch->count, sizeof *missed);
  if (!missed) return false;
  knn_span rows = {missed, 0, find_misses(guessing, scan, batch, missed)};
  if (rows.count > batch->count / ROWS_PER_MISS) guessing->share = 0;
  knn_batch mended = {0};
  scan->lists.guessed = false;
  if (rows.count && knn_scan_run(scan, &(knn_meeting){rows, useful, KNN_HELD_SEEK}, 1))
    knn_scan_collect(scan, rows, &mended);
  scan->lists.guessed = true;
  for (size_t i = 0; i < mended.count && knn_ok(scan->ctx); i++) {
    size_t place = missed[i] - batch->first;
    batch->lengths[place] = mended.lengths[i];
    memcpy(knn_batch_list(batch, place), knn_batch_list(&mended, i),
           mended.lengths[i] * sizeof(knn_neighbour));
  }
  knn_batch_free(&mended);
  knn_free(missed);
  return knn_ok(scan->ctx);
}

void knn_guessing_end_window(knn_guessing *guessing) {
  knn_free(guessing->reaches);
  guessing->reaches = NULL;
}
