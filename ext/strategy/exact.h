/* The exact join: every eligible pair meets in the block scan. A self-join takes each pair once,
 * for both its rows, when all the lists fit in memory. */
#ifndef KNN_STRATEGY_EXACT_H
#define KNN_STRATEGY_EXACT_H

#include "base/plan.h"
#include "strategy/cells.h"
#include "strategy/guessing.h"

/* The schedule, which the inexact strategies also fall back on. */
typedef struct knn_exact {
  knn_scan *scan;
  knn_span useful;    /* the rows of S that are met; by group, under group=same */
  uint32_t *order;    /* what `useful` points to, if anything */
  bool symmetric;     /* one window holds all of R, and each pair meets once */
  size_t window_rows; /* otherwise, the most in a window */
  size_t batch_rows;  /* grows, so that the first rows come soon */
  size_t scanned;     /* rows of R before this have met everything */
  knn_cells cells;    /* for seeding, if that pays */
  knn_guessing guessing;
} knn_exact;

/* Close the schedule even if this fails. */
bool knn_exact_start(knn_exact *exact, knn_scan *scan);

/* As a knn_plan's `next`. It takes over the scan's window. */
bool knn_exact_next(knn_exact *exact, size_t first, knn_batch *batch);

/* Lets any rows of the scan's window meet all of a schedule's `useful` rows that they could use. */
bool knn_exact_meet(knn_scan *scan, knn_span rows, knn_span useful);

void knn_exact_close(knn_exact *exact);

/* The share of all pairs that lie within a group, from a sample, under group=same; else 1. */
double knn_exact_share(const knn_problem *problem);

/* About how many pairs it scans. */
double knn_exact_pairs(const knn_problem *problem);

knn_plan_opener knn_exact_open;

#endif
