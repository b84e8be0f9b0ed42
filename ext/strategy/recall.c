#include "strategy/recall.h"

#include "base/memory.h"
#include "base/random.h"
#include "strategy/exact.h"

#define CONFIDENCE_SIGMAS 2.33 /* 99%, one-sided */

/* A sample with no misses still leaves room for some: so many rows' worth are assumed. */
#define UNSEEN_MISSES 1.0

/* Recall varies more from row to row when k is small, and a high target leaves less slack. */
static size_t steering_rows(const knn_problem *problem) {
  double rows = 700 + 2000 / (double)knn_list_limit(problem);
  return (size_t)(rows * fmin(fmax(1, 0.015 / (1.001 - problem->options.recall)), 8));
}

/* Enough for an error under 0.02. Near the usual targets rows differ less than at recall 1/2. */
static size_t held_out_rows(const knn_problem *problem, bool steers) {
  double rows = 1200 + 4000 / (double)knn_list_limit(problem);
  return (size_t)(rows * (steers ? fmin(1, 0.1 + 4 * (1 - problem->options.recall)) : 1));
}

size_t knn_recall_rows(const knn_problem *problem, size_t window_rows, bool steers) {
  return knn_min((steers ? steering_rows(problem) : 0) + held_out_rows(problem, steers),
                 window_rows);
}

static bool choose_rows(knn_recall *recall, bool steers) {
  const knn_scan *scan = recall->scan;
  const knn_problem *problem = scan->problem;
  size_t count = recall->count = knn_recall_rows(problem, scan->lists.count, steers);
  size_t steering = steers ? steering_rows(problem) : 0;
  recall->steering = count * steering / (steering + held_out_rows(problem, steers));
  recall->rows = knn_alloc(scan->ctx, count, sizeof *recall->rows);
  if (!recall->rows) return false;
  knn_random random = knn_random_start(problem->options.seed + scan->lists.first, "recall");
  knn_random_sample(&random, scan->lists.count, count, recall->rows);
  for (size_t i = 0; i < count; i++) {
    size_t other = i + knn_random_below(&random, count - i);
    uint32_t row = recall->rows[other] + (uint32_t)scan->lists.first;
    recall->rows[other] = recall->rows[i];
    recall->rows[i] = row;
  }
  return true;
}

bool knn_recall_solve(knn_recall *recall, knn_scan *scan, knn_span useful, bool steers) {
  knn_recall_free(recall);
  recall->scan = scan;
  if (!choose_rows(recall, steers)) return false;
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
    for (size_t i = 0; i < recall->steering; i++) {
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
  knn_span held_out = {recall->rows, recall->steering, recall->count - recall->steering};
  knn_batch lists = {0};
  size_t found = 0;
  size_t wanted = 0;
  if (knn_scan_collect(recall->scan, held_out, &lists)) {
    for (size_t i = 0, row = held_out.first; i < held_out.count; i++, row++) {
      found += knn_recall_count(knn_batch_list(truth, row), truth->lengths[row],
                                knn_batch_list(&lists, i), lists.lengths[i]);
      wanted += truth->lengths[row];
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
