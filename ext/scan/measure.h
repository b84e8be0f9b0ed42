/* The distances that users see: in double precision, from the values as stored, and the same to
 * the last bit on every kernel. Every metric but NPsim, which needs its grid. */
#ifndef KNN_SCAN_MEASURE_H
#define KNN_SCAN_MEASURE_H

#include "kernel/kernel.h"

/* Both vectors have passed knn_vector_check() and, under cosine, are not zero. */
double knn_measure(const knn_kernel *kernel, knn_metric metric, knn_shape shape, const void *a,
                   const void *b);

#endif
