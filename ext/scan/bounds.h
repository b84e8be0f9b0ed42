/* What two rows' codes prove about their key. docs/architecture.md has the proof.
 *
 * The key is a float that never falls as the reported distance rises (see knn_coder_key()). Each
 * row's `error` and `norm` are padded so that the float arithmetic here cannot break the bounds. */
#ifndef KNN_SCAN_BOUNDS_H
#define KNN_SCAN_BOUNDS_H

#include <math.h>

#include "kernel/kernel.h"

/* Euclidean norms are stored this much too small, relatively, which outweighs the cancellation in
 * norm + norm - 2 product. */
#define KNN_NORM_SLACK 0x1p-20F

typedef struct knn_bounds {
  float lower, upper;
} knn_bounds;

/* How far the key that two rows' codes give can be from theirs. */
KNN_INLINE float knn_pair_error(knn_form form, const knn_terms *x, const knn_terms *y) {
  return form == KNN_FORM_INNER ? x->norm * y->error + y->norm * x->error : x->error + y->error;
}

KNN_INLINE knn_bounds knn_bounds_of(knn_form form, int32_t score, const knn_terms *x,
                                    const knn_terms *y) {
  float error = knn_pair_error(form, x, y);
  if (form >= KNN_FORM_ABSOLUTE) return (knn_bounds){(float)score - error, (float)score + error};
  float product = (float)score * x->scale * y->scale;
  if (form == KNN_FORM_INNER) return (knn_bounds){-product - error, -product + error};
  float norms = x->norm + y->norm;
  float square = norms - 2 * product;
  float root = sqrtf(square + 2 * KNN_NORM_SLACK * norms);
  /* Half of square + |square| is its positive part, in a form that vectorises. */
  return (knn_bounds){sqrtf((square + fabsf(square)) / 2) - error, root + error};
}

/* The same for full codes, but up to 29% narrower for rows far apart, as in many dimensions even
 * neighbours are. A row's error is at right angles to its codes, so not all of it can point along
 * the line to another row. */
KNN_INLINE knn_bounds knn_narrow_bounds_of(knn_form form, int32_t score, const knn_terms *x,
                                           const knn_terms *y) {
  float norms = x->norm + y->norm;
  float longer = x->norm > y->norm ? x->norm : y->norm;
  float square = norms - 2 * ((float)score * x->scale * y->scale);
  if (form != KNN_FORM_EUCLIDEAN || square <= longer) return knn_bounds_of(form, score, x, y);
  float error = knn_pair_error(form, x, y);
  float root = sqrtf(square);
  float share = sqrtf(2 * longer > square ? longer / square : 0.5F);
  square += 2 * KNN_NORM_SLACK * norms;
  return (knn_bounds){root - share * error, sqrtf(square + error * (2 * share * root + error))};
}

#endif
