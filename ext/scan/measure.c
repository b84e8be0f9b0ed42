#include "scan/measure.h"

#include <math.h>

#include "base/memory.h"

/* Only f64 vectors are this short. Their squares could underflow, so cosine, which ignores
 * length, first lifts them by a power of two. */
#define TINY_SQUARES 0x1p-400

bool knn_probe_init(knn_context *ctx, knn_probe *probe, const knn_kernel *kernel, knn_metric metric,
                    knn_shape shape) {
  *probe = (knn_probe){.kernel = kernel, .metric = metric, .shape = shape};
  probe->values = knn_alloc(ctx, shape.dimensions, sizeof(double) + 1);
  return probe->values != NULL;
}

static int largest_exponent(const void *vector, size_t dimensions) {
  double largest = 0;
  for (size_t i = 0; i < dimensions; i++)
    largest = fmax(largest, fabs(knn_element(KNN_F64, vector, i)));
  return ilogb(largest);
}

static double own_squares(const knn_probe *probe) {
  knn_shape shape = {KNN_F64, probe->shape.dimensions};
  return probe->kernel->sums(KNN_DOT, shape, probe->values, probe->values).main;
}

void knn_probe_set(knn_probe *probe, knn_type type, const void *vector) {
  size_t dimensions = probe->shape.dimensions;
  if (type == KNN_BIT) {
    memcpy(probe->values, vector, knn_shape_bytes(probe->shape));
    return;
  }
  probe->kernel->widen((knn_shape){type, dimensions}, vector, probe->values);
  probe->bytes = type == probe->shape.type && knn_type_bits(type) == 8
                     ? memcpy(probe->values + dimensions, vector, dimensions)
                     : NULL;
  if (probe->metric != KNN_COSINE) return;
  probe->squares = own_squares(probe);
  if (probe->squares >= TINY_SQUARES) return;
  int exponent = largest_exponent(probe->values, dimensions);
  for (size_t i = 0; i < dimensions; i++) probe->values[i] = ldexp(probe->values[i], -exponent);
  probe->squares = own_squares(probe);
}

static knn_sums lifted_sums(const knn_probe *probe, const void *row) {
  int exponent = largest_exponent(row, probe->shape.dimensions);
  knn_sums sums = {0, 0};
  for (size_t i = 0; i < probe->shape.dimensions; i++) {
    double value = ldexp(knn_element(KNN_F64, row, i), -exponent);
    sums.main += probe->values[i] * value;
    sums.squares += value * value;
  }
  return sums;
}

double knn_measure(const knn_probe *probe, const void *row) {
  const knn_kernel *kernel = probe->kernel;
  knn_sums sums = probe->bytes ? kernel->byte_sums(probe->metric, probe->shape, probe->bytes, row)
                               : kernel->sums(probe->metric, probe->shape, probe->values, row);
  if (probe->metric == KNN_L2) return sqrt(sums.main);
  if (probe->metric == KNN_DOT) return 0 - sums.main; /* never a negative zero */
  if (probe->metric != KNN_COSINE) return sums.main;
  if (sums.squares < TINY_SQUARES) sums = lifted_sums(probe, row);
  double distance = 1 - sums.main / sqrt(probe->squares * sums.squares);
  return distance < 0 ? 0 : distance > 2 ? 2 : distance;
}

void knn_measure_twin(const knn_probe *probe, const knn_problem *problem, size_t r,
                      knn_nearest *nearest) {
  uint32_t twin = nearest->twin;
  if (problem->options.twin_rule == KNN_TWIN_FIRST && twin != KNN_NO_ROW &&
      knn_groups_allow(problem, r, twin))
    knn_nearest_offer(nearest, knn_measure(probe, knn_row(&problem->s, twin)), twin);
}

void knn_probe_free(knn_probe *probe) {
  knn_free(probe->values);
  probe->values = NULL;
}
