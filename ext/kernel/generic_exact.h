/* Part of generic.h: the double-precision sums behind every reported distance.
 *
 * Element i goes to partial sum i % 16 while whole sixteens last. The partial sums are folded by
 * halves, and then the remaining elements are added in order. */
#include <math.h>

#define PARTIAL_SUMS ((size_t)16)
#define SUM_VECTORS (PARTIAL_SUMS / DOUBLE_LANES)

KERNEL_INLINE double fold(doubles *partial) {
  UNROLLED for (size_t half = SUM_VECTORS / 2; half > 0; half /= 2) {
    UNROLLED for (size_t v = 0; v < half; v++) partial[v] += partial[v + half];
  }
  double lanes[DOUBLE_LANES];
  memcpy(lanes, partial, sizeof lanes);
  UNROLLED for (size_t half = DOUBLE_LANES / 2; half > 0; half /= 2) {
    UNROLLED for (size_t l = 0; l < half; l++) lanes[l] += lanes[l + half];
  }
  return lanes[0];
}

KERNEL_INLINE doubles terms_of(knn_metric metric, doubles x, doubles y) {
  if (metric == KNN_L2) return (x - y) * (x - y);
  return metric == KNN_L1 ? (doubles)((words)(x - y) & INT64_MAX) : x * y;
}

KERNEL_INLINE knn_sums sums_of(knn_metric metric, knn_type type, size_t count, const double *probe,
                               const void *row) {
  knn_sums total = {0, 0};
  size_t i = 0;
  if (count >= PARTIAL_SUMS) {
    doubles partial[SUM_VECTORS] = {0};
    doubles squares[SUM_VECTORS] = {0};
    for (; i + PARTIAL_SUMS <= count; i += PARTIAL_SUMS) {
      UNROLLED for (size_t v = 0; v < SUM_VECTORS; v++) {
        doubles y = load_doubles(type, row, i + v * DOUBLE_LANES);
        partial[v] += terms_of(metric, *(const loose_doubles *)(probe + i + v * DOUBLE_LANES), y);
        if (metric == KNN_COSINE) squares[v] += y * y;
      }
    }
    total = (knn_sums){fold(partial), metric == KNN_COSINE ? fold(squares) : 0};
  }
  for (; i < count; i++) {
    double x = probe[i];
    double y = knn_element(type, row, i);
    total.main += metric == KNN_L2 ? (x - y) * (x - y) : metric == KNN_L1 ? fabs(x - y) : x * y;
    if (metric == KNN_COSINE) total.squares += y * y;
  }
  return total;
}

KERNEL_INLINE knn_sums sums_by_type(knn_metric metric, knn_shape shape, const double *probe,
                                    const void *row) {
  switch (shape.type) {
  case KNN_F32: return sums_of(metric, KNN_F32, shape.dimensions, probe, row);
  case KNN_F64: return sums_of(metric, KNN_F64, shape.dimensions, probe, row);
  case KNN_F16: return sums_of(metric, KNN_F16, shape.dimensions, probe, row);
  case KNN_BF16: return sums_of(metric, KNN_BF16, shape.dimensions, probe, row);
  case KNN_I8: return sums_of(metric, KNN_I8, shape.dimensions, probe, row);
  default: return sums_of(metric, KNN_U8, shape.dimensions, probe, row);
  }
}

KERNEL_INLINE knn_sums differing_bits(const uint8_t *a, const uint8_t *b, size_t size) {
  int count = 0;
  size_t i = 0;
  for (; i + 8 <= size; i += 8)
    count += __builtin_popcountll(*(const loose_word *)(a + i) ^ *(const loose_word *)(b + i));
  for (; i < size; i++) count += __builtin_popcount(a[i] ^ b[i]);
  return (knn_sums){count, 0};
}

static KERNEL_TARGET knn_sums sums(knn_metric metric, knn_shape shape, const void *probe,
                                   const void *row) {
  switch (metric) {
  case KNN_L2: return sums_by_type(KNN_L2, shape, probe, row);
  case KNN_COSINE: return sums_by_type(KNN_COSINE, shape, probe, row);
  case KNN_DOT: return sums_by_type(KNN_DOT, shape, probe, row);
  case KNN_L1: return sums_by_type(KNN_L1, shape, probe, row);
  default: return differing_bits(probe, row, knn_shape_bytes(shape));
  }
}

/* No sum of so many products of bytes passes 2^31. */
#define BYTES_PER_SUM ((size_t)1 << 15)

/* Differences are taken between unsigned bytes: for Arm, GCC 12 vectorises signed ones wrongly. */
KERNEL_INLINE int16_t byte_at(knn_metric metric, knn_type type, const uint8_t *vector, size_t i) {
  if (type == KNN_U8) return vector[i];
  return metric == KNN_L1 || metric == KNN_L2 ? (uint8_t)(vector[i] ^ 128)
                                              : ((const int8_t *)vector)[i];
}

KERNEL_INLINE knn_sums byte_sums_of(knn_metric metric, knn_type type, size_t count,
                                    const uint8_t *probe, const uint8_t *row) {
  knn_sums total = {0, 0};
  for (size_t first = 0; first < count; first += BYTES_PER_SUM) {
    size_t end = count - first < BYTES_PER_SUM ? count : first + BYTES_PER_SUM;
    int32_t sum = 0;
    int32_t squares = 0;
    for (size_t i = first; i < end; i++) {
      int16_t x = byte_at(metric, type, probe, i);
      int16_t y = byte_at(metric, type, row, i);
      int16_t gap = (int16_t)(x - y);
      sum += metric == KNN_L2 ? gap * gap : metric == KNN_L1 ? __builtin_abs(x - y) : x * y;
      if (metric == KNN_COSINE) squares += y * y;
    }
    total = (knn_sums){total.main + sum, total.squares + squares};
  }
  return total;
}

KERNEL_INLINE knn_sums byte_sums_by_type(knn_metric metric, knn_shape shape, const void *probe,
                                         const void *row) {
  return shape.type == KNN_I8 ? byte_sums_of(metric, KNN_I8, shape.dimensions, probe, row)
                              : byte_sums_of(metric, KNN_U8, shape.dimensions, probe, row);
}

static KERNEL_TARGET knn_sums byte_sums(knn_metric metric, knn_shape shape, const void *probe,
                                        const void *row) {
  switch (metric) {
  case KNN_L2: return byte_sums_by_type(KNN_L2, shape, probe, row);
  case KNN_COSINE: return byte_sums_by_type(KNN_COSINE, shape, probe, row);
  case KNN_DOT: return byte_sums_by_type(KNN_DOT, shape, probe, row);
  default: return byte_sums_by_type(KNN_L1, shape, probe, row);
  }
}

static KERNEL_TARGET double sum_squares(const float *values, size_t count) {
  doubles partial[SUM_VECTORS] = {0};
  for (size_t i = 0; i < count; i += PARTIAL_SUMS) {
    UNROLLED for (size_t v = 0; v < SUM_VECTORS; v++) {
      doubles value = load_doubles(KNN_F32, values, i + v * DOUBLE_LANES);
      partial[v] += value * value;
    }
  }
  return fold(partial);
}

KERNEL_INLINE void widen_as(knn_type type, size_t count, const void *row, double *values) {
  size_t i = 0;
  for (; i + DOUBLE_LANES <= count; i += DOUBLE_LANES)
    *(loose_doubles *)(values + i) = load_doubles(type, row, i);
  for (; i < count; i++) values[i] = knn_element(type, row, i);
}

static KERNEL_TARGET void widen(knn_shape shape, const void *row, double *values) {
  switch (shape.type) {
  case KNN_F32: widen_as(KNN_F32, shape.dimensions, row, values); break;
  case KNN_F64: widen_as(KNN_F64, shape.dimensions, row, values); break;
  case KNN_F16: widen_as(KNN_F16, shape.dimensions, row, values); break;
  case KNN_BF16: widen_as(KNN_BF16, shape.dimensions, row, values); break;
  case KNN_I8: widen_as(KNN_I8, shape.dimensions, row, values); break;
  default: widen_as(KNN_U8, shape.dimensions, row, values); break;
  }
}
