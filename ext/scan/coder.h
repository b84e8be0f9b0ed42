/* The map from stored rows to 8-bit codes: a shift and a gain fitted to a sample of S, and then
 * rounding. A poor fit loosens the bounds but never breaks them. */
#ifndef KNN_SCAN_CODER_H
#define KNN_SCAN_CODER_H

#include "scan/measure.h"

typedef struct knn_coder {
  const knn_kernel *kernel;
  knn_metric metric;
  knn_shape shape;
  knn_form form;
  size_t padded; /* the dimensions, rounded up to KNN_FLOAT_STEP */
  double *centre;
  double gain;
  float least_error;
} knn_coder;

/* Free the coder even if this fails. */
bool knn_coder_fit(knn_context *ctx, knn_coder *coder, const knn_kernel *kernel, knn_metric metric,
                   const knn_rows *rows);

void knn_coder_free(knn_coder *coder);

/* The bytes of one row's codes, unpadded and padded. */
static inline size_t knn_code_bytes(knn_shape shape) {
  return shape.type == KNN_BIT ? knn_shape_bytes(shape) : shape.dimensions;
}

size_t knn_coder_stride(const knn_coder *coder);

/* A reported distance on the scale of the bounds. */
float knn_coder_key(const knn_coder *coder, double distance);

/* Writes the probe's vector, shifted and scaled, as `padded` floats. Not for Hamming. */
void knn_coder_place(const knn_coder *coder, const knn_probe *probe, float *placed);

/* Codes `count` floats, a multiple of KNN_FLOAT_STEP, that lie within `doubt` of the true ones. */
knn_terms knn_coder_round(const knn_coder *coder, const float *values, size_t count, float doubt,
                          int8_t *codes);

/* Writes the probe's codes and, unless they are bits, `placed`. Both have room for `padded`. */
knn_terms knn_coder_encode(const knn_coder *coder, const knn_probe *probe, float *placed,
                           int8_t *codes);

#endif
