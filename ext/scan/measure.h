/* The distances that users see: in double precision, from the values as stored, and the same to
 * the last bit on every kernel. Every metric but NPsim, which needs its grid.
 *
 * All vectors have passed knn_vector_check() and, under cosine, are not zero. */
#ifndef KNN_SCAN_MEASURE_H
#define KNN_SCAN_MEASURE_H

#include "base/nearest.h"
#include "kernel/kernel.h"

/* One vector, made ready to be measured against many rows. */
typedef struct knn_probe {
  const knn_kernel *kernel;
  knn_metric metric;
  knn_shape shape; /* of the rows */
  double *values;  /* under Hamming, the stored bits instead */
  uint8_t *bytes;  /* the vector itself if it and the rows are both i8 or both u8; else NULL */
  double squares;  /* under cosine, the sum of the values' squares, which cannot underflow */
} knn_probe;

/* Free the probe even if this fails. */
bool knn_probe_init(knn_context *ctx, knn_probe *probe, const knn_kernel *kernel, knn_metric metric,
                    knn_shape shape);

/* The vector has the rows' dimensions, but unless they are bits it may have another type. */
void knn_probe_set(knn_probe *probe, knn_type type, const void *vector);

double knn_measure(const knn_probe *probe, const void *row);

/* Offers row `r`, which the probe is set to, its twin if that may be a neighbour. Searches leave
 * the twin out otherwise, so that copies of a row cannot crowd it out. */
void knn_measure_twin(const knn_probe *probe, const knn_problem *problem, size_t r,
                      knn_nearest *nearest);

void knn_probe_free(knn_probe *probe);

#endif
