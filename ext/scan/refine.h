/* From a row's candidates to its true nearest, measuring as few of them as it can. */
#ifndef KNN_SCAN_REFINE_H
#define KNN_SCAN_REFINE_H

#include "base/nearest.h"
#include "scan/coder.h"

/* One worker's. */
typedef struct knn_refiner {
  knn_context *ctx;
  int worker;
  const knn_coder *coder;
  const knn_rows *s;
  knn_probe probe; /* the caller sets it to the row */
  size_t unpolled; /* bytes measured */
} knn_refiner;

/* Free its probe even if this fails. */
bool knn_refiner_init(knn_context *ctx, knn_refiner *refiner, int worker, const knn_coder *coder,
                      const knn_rows *s);

/* Moves to the front, in order, the candidates whose lower bound is within `reach`, and returns
 * their count. */
size_t knn_candidates_within(knn_candidate *candidates, size_t count, float reach);

/* Offers `nearest` every candidate that could get in. The candidates are left in disorder. */
void knn_refine(knn_refiner *refiner, knn_candidate *candidates, size_t count,
                knn_nearest *nearest);

#endif
