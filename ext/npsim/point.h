/* NPsim itself: a vector placed on a grid, and its similarity to any other vector. Every strategy
 * reports what knn_npsim_similarity() gives, which is the same to the last bit on every kernel. */
#ifndef KNN_NPSIM_POINT_H
#define KNN_NPSIM_POINT_H

#include "kernel/kernel.h"
#include "npsim/grid.h"

/* For one thread at a time. All zero is safe to free. */
typedef struct knn_npsim_point {
  const knn_kernel *kernel;
  const knn_grid *grid;
  double *values;  /* for each dimension */
  uint32_t *cells; /* likewise */
  knn_intervals *intervals;
} knn_npsim_point;

bool knn_npsim_point_init(knn_context *ctx, knn_npsim_point *point, const knn_kernel *kernel,
                          const knn_grid *grid);

size_t knn_npsim_point_bytes(const knn_grid *grid);

/* `vector` has passed knn_vector_check(). It has the grid's dimensions, but may have any type. */
void knn_npsim_point_place(knn_npsim_point *point, knn_type type, const void *vector);

/* NPsim from its two factors' sums: A and E in the definition. */
static inline double knn_npsim_of(double closeness, double shared, size_t dimensions) {
  return (closeness / (double)dimensions) * (shared / (double)dimensions);
}

/* `vector` has the grid's shape. */
static inline double knn_npsim_similarity(const knn_npsim_point *point, const void *vector) {
  knn_shape shape = point->grid->shape;
  knn_overlap overlap = point->kernel->overlap(point->intervals, shape, vector);
  return knn_npsim_of(overlap.closeness, overlap.shared, shape.dimensions);
}

static inline double knn_npsim_distance(const knn_npsim_point *point, const void *vector) {
  return 1 - knn_npsim_similarity(point, vector);
}

void knn_npsim_point_free(knn_npsim_point *point);

#endif
