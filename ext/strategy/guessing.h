/* Reaches that are only likely to hold. In data with little structure, every row's k-th neighbour
 * lies at nearly the same share of its *gauge*, its distance to the nearer few of any rows. A
 * sample finds that share, and the few rows for which it proves too small are scanned again, so the
 * answer stays exact. */
#ifndef KNN_STRATEGY_GUESSING_H
#define KNN_STRATEGY_GUESSING_H

#include "scan/scan.h"

/* Starts all zero. */
typedef struct knn_guessing {
  bool tried;
  float share;    /* of a gauge; 0 if guessing does not pay */
  float *reaches; /* the guesses for the window's rows, or NULL */
} knn_guessing;

/* Gives the rows of the scan's new window their guesses. False if it did not, or on an error. */
bool knn_guess(knn_guessing *guessing, knn_scan *scan, knn_span useful);

/* Puts right the lists in a batch, just collected, whose guess was wrong. */
bool knn_guessing_mend(knn_guessing *guessing, knn_scan *scan, knn_span useful, knn_batch *batch);

void knn_guessing_end_window(knn_guessing *guessing);

#endif
