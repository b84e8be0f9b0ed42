/* Recall, measured on sampled rows of R that are first solved exactly. A search that was steered
 * by a sample flatters it, so the reported figure comes from a second one. */
#ifndef KNN_STRATEGY_RECALL_H
#define KNN_STRATEGY_RECALL_H

#include "scan/scan.h"

#define KNN_GUESSING_ROWS KNN_PANEL_ROWS

typedef enum knn_recall_use { KNN_TO_STEER, KNN_TO_REPORT, KNN_TO_GUESS } knn_recall_use;

/* All zero is empty. */
typedef struct knn_recall {
  knn_scan *scan;
  uint32_t *rows;
  size_t count;
  knn_batch truth; /* list i is of rows[i] */
} knn_recall;

/* How many rows knn_recall_solve() would take from a window of so many. */
size_t knn_recall_rows(const knn_problem *problem, size_t window_rows, knn_recall_use use);

/* Samples the scan's window, whose lists are empty and are left so, and solves the sample against
 * `useful`. */
bool knn_recall_solve(knn_recall *recall, knn_scan *scan, knn_span useful, knn_recall_use use);

/* For a search that deepens level by level: levels[truth.starts[i] + j] is the first level that
 * would find neighbour j of sampled row i. Sets `*level` to the lowest one whose recall reaches
 * the target with 99% confidence, or to UINT32_MAX if the sample cannot show that. */
bool knn_recall_level(const knn_recall *recall, const uint32_t *levels, uint32_t *level);

/* How many of a row's true neighbours its list has. */
size_t knn_recall_count(const knn_neighbour *truth, size_t wanted, const knn_neighbour *list,
                        size_t length);

/* The recall of the sampled rows' lists as they stand. */
double knn_recall_estimate(const knn_recall *recall);

/* The share of sampled rows that have fewer than k true neighbours. */
double knn_recall_short_share(const knn_recall *recall);

void knn_recall_free(knn_recall *recall);

#endif
