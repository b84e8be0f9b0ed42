#include "strategy/recall.h"

#include "base/memory.h"
#include "base/random.h"
#include "strategy/exact.h"

#define LARGE_JOIN_ROWS 300000
#define CONFIDENCE_SIGMAS 2.33 /* 99%, one-sided */

/* A sample with no misses still leaves room for some: so many rows' worth are assumed. */
#define UNSEEN_MISSES 1.0

/* Recall varies more from row to row when k is small, and a high target leaves less slack. A
 * small sample only widens the margin, which in a small join costs less than more rows would. */
static size_t steering_rows(const knn_problem *problem) {
  double rows = 700 + 2000 / (double)knn_list_limit(problem);
  double least = fmin(fmax(0.4, (double)problem->r.count / LARGE_JOIN_ROWS), 1);
  return (size_t)(rows * fmin(fmax(least, 0.015 / (1.001 - problem->options.recall)), 8));
}

/* Enough for an error under 0.02. Near the usual targets rows differ less than at recall 1/2. */
static size_t reporting_rows(const knn_problem *problem) {
  double rows = 1200 + 4000 / (double)knn_list_limit(problem);
  if (problem->options.window) return (size_t)rows;
  return (size_t)(rows * fmin(1, 0.06 + 3 * (1 - problem->options.recall)));
}

size_t knn_recall_rows(const knn_problem *problem, size_t window_rows, knn_recall_use use) {
  if (use == KNN_TO_GUESS) return knn_min(KNN_GUESSING_ROWS, window_rows);
  return knn_min(use == KNN_TO_STEER ? steering_rows(problem) : reporting_rows(problem),
                 window_rows);
}

bool knn_recall_solve(knn_recall *recall, knn_scan *scan, knn_span useful, knn_recall_use use) {
  knn_recall_free(recall);
  const knn_lists *window = &scan->lists;
  size_t count = knn_recall_rows(scan->problem, window->count, use);
  *recall = (knn_recall){scan, knn_alloc(scan->ctx, count, sizeof(uint32_t)), count, {0}};
  if (!recall->rows) return false;
  knn_random random = knn_random_start(scan->problem->options.seed + window->first,
                                       use == KNN_TO_STEER ? "steer" : "report");
  knn_random_sample(&random, window->count, count, recall->rows);
  for (size_t i = 0; i < count; i++) recall->rows[i] += (uint32_t)window->first;
  knn_span sample = {recall->rows, 0, recall->count};
  if (!knn_exact_meet(scan, sample, useful) || !knn_scan_collect(scan, sample, &recall->truth))
    return false;
  for (size_t i = 0; i < recall->count; i++) knn_lists_forget(&scan->lists, recall->rows[i]);
  return true;
}

/* Sums over rows, for the ratio of neighbours found to neighbours wanted. */
typedef struct tally {
  double rows, found, wanted, found_squared, wanted_squared, both;
} tally;

static void add_row(tally *sums, double found, double wanted) {
  sums->rows += wanted > 0;
  sums->found += found;
  sums->wanted += wanted;
  sums->found_squared += found * found;
  sums->wanted_squared += wanted * wanted;
  sums->both += found * wanted;
}

/* Rows, not neighbours, are the independent draws: a row's neighbours are missed together. */
static bool surely_reaches(tally sums, double target) {
  if (sums.wanted == 0) return false;
  double ratio = sums.found / sums.wanted;
  double scatter = sums.found_squared - 2 * ratio * sums.both + ratio * ratio * sums.wanted_squared;
  scatter += UNSEEN_MISSES * sums.wanted_squared / sums.rows;
  return ratio - CONFIDENCE_SIGMAS * sqrt(scatter) / sums.wanted >= target;
}

bool knn_recall_level(const knn_recall *recall, const uint32_t *levels, uint32_t *level) {
  const knn_batch *truth = &recall->truth;
  uint32_t low = 0;
  for (uint32_t high = UINT32_MAX; low < high && knn_poll(recall->scan->ctx, 0);) {
    uint32_t middle = low + (high - low) / 2;
    tally sums = {0};
    for (size_t i = 0; i < recall->count; i++) {
      uint32_t found = 0;
      for (size_t j = 0; j < truth->lengths[i]; j++)
        found += levels[truth->starts[i] + j] <= middle;
      add_row(&sums, found, truth->lengths[i]);
    }
    if (surely_reaches(sums, recall->scan->problem->options.recall))
      high = middle;
    else
      low = middle + 1;
  }
  *level = low;
  return knn_ok(recall->scan->ctx);
}

/* Both lists are in one order, and the true neighbours that were met lead the found list. */
size_t knn_recall_count(const knn_neighbour *truth, size_t wanted, const knn_neighbour *list,
                        size_t length) {
  size_t found = 0;
  for (size_t i = 0; i < wanted && found < length; i++)
    found += truth[i].position == list[found].position;
  return found;
}

double knn_recall_estimate(const knn_recall *recall) {
  const knn_batch *truth = &recall->truth;
  knn_batch lists = {0};
  size_t found = 0;
  size_t wanted = 0;
  if (knn_scan_collect(recall->scan, (knn_span){recall->rows, 0, recall->count}, &lists)) {
    for (size_t i = 0; i < recall->count; i++) {
      found += knn_recall_count(knn_batch_list(truth, i), truth->lengths[i],
                                knn_batch_list(&lists, i), lists.lengths[i]);
      wanted += truth->lengths[i];
    }
  }
  knn_batch_free(&lists);
  return wanted ? (double)found / (double)wanted : 1;
}

double knn_recall_short_share(const knn_recall *recall) {
  size_t count = 0;
  for (size_t i = 0; i < recall->count; i++)
    count += recall->truth.lengths[i] < recall->scan->lists.limit;
  return (double)count / (double)recall->count;
}

void knn_recall_free(knn_recall *recall) {
  knn_free(recall->rows);
  knn_batch_free(&recall->truth);
  *recall = (knn_recall){0};
}
