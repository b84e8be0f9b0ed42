/* Sketches: a row's coordinates along the directions in which S varies most, and the length of
 * the rest. Two sketches are never farther apart than their rows, so where a few directions hold
 * most of the variance, a short multiply rules out most pairs. For the Euclidean form only. */
#ifndef KNN_SCAN_BASIS_H
#define KNN_SCAN_BASIS_H

#include "scan/coder.h"

/* All zero is no basis. */
typedef struct knn_basis {
  size_t width;  /* of a sketch; a multiple of KNN_FLOAT_STEP */
  size_t depth;  /* of a placed row */
  float *matrix; /* depth by width: orthonormal columns, and a last one of zeros */
  float skew;    /* at least how far the columns are from orthonormal */
} knn_basis;

/* Turns KNN_MATRIX_ROWS placed rows into sketches, each within doubts[i] of an ideal one. */
void knn_basis_sketch(const knn_basis *basis, const knn_kernel *kernel, const float *placed,
                      float *sketches, float *doubts);

/* Finds `width` leading directions of `count` placed rows, a multiple of KNN_FLOAT_STEP, roughly
 * in order. The result is not yet fit for sketches. */
bool knn_basis_find(knn_context *ctx, knn_basis *basis, const knn_coder *coder, const float *placed,
                    size_t count, size_t width);

/* Multiplies `count` placed rows, a multiple of KNN_MATRIX_ROWS, by the matrix. */
bool knn_basis_apply(knn_context *ctx, const knn_basis *basis, const knn_kernel *kernel,
                     const float *placed, size_t count, float *coordinates);

/* Makes a basis for sketches of `width` from the first directions of `found`. */
bool knn_basis_trim(knn_context *ctx, knn_basis *basis, const knn_kernel *kernel,
                    const knn_basis *found, size_t width);

void knn_basis_free(knn_basis *basis);

#endif
