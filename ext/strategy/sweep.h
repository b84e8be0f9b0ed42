/* Ma et al. (2022), Algorithm 1, as meetings of the block scan: each row of R meets the rows of S
 * in its own partition and in `width` partitions on each side. That is the `window` option; in
 * the code, a window is the scan's run of R. */
#ifndef KNN_STRATEGY_SWEEP_H
#define KNN_STRATEGY_SWEEP_H

#include "scan/scan.h"
#include "strategy/partitions.h"

/* All zero is empty. */
typedef struct knn_sweep {
  knn_scan *scan;
  knn_span useful;           /* as the exact schedule has them */
  knn_partitions partitions; /* empty if the problem comes with routes */
  const uint32_t *s_parts;
  const uint32_t *r_parts; /* from the window's first row */
  uint32_t *order;         /* the useful rows of S by partition; first by group, under group=same */
  uint32_t *routed;        /* what `r_parts` points to, if it is ours */
  knn_meeting *agenda;
  size_t planned;
} knn_sweep;

/* Partitions all of S. Free the sweep even if this fails. */
bool knn_sweep_start(knn_sweep *sweep, knn_scan *scan, knn_span useful);

/* Finds the partitions of the rows in the scan's new window. */
bool knn_sweep_route(knn_sweep *sweep);

/* The least width at which a row of the window meets a row of S. */
uint32_t knn_sweep_gap(const knn_sweep *sweep, uint32_t r, uint32_t s);

/* What knn_sweep_meet() would cost for the whole window: its pairs, counting the empty places in
 * its panels and tiles. */
double knn_sweep_cost(const knn_sweep *sweep, uint32_t width, bool symmetric);

/* Lets these rows of the window meet S, further out where the problem's routes say so. If
 * `symmetric`, they are all the rows of a self-join, all are useful, and each pair meets once. */
bool knn_sweep_meet(knn_sweep *sweep, knn_span rows, uint32_t width, bool symmetric);

/* These rows have met `width` partitions on each side. Gives each the least width at which its
 * list is full. Pairs may meet again. */
bool knn_sweep_fill(knn_sweep *sweep, knn_span rows, uint32_t width);

void knn_sweep_free(knn_sweep *sweep);

#endif
