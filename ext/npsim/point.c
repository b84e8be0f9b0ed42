#include "npsim/point.h"

#include "base/memory.h"

#define DIMENSIONS_AHEAD 24

bool knn_npsim_point_init(knn_context *ctx, knn_npsim_point *point, const knn_kernel *kernel,
                          const knn_grid *grid) {
  size_t dimensions = grid->shape.dimensions;
  point->kernel = kernel;
  point->grid = grid;
  point->values = knn_alloc(ctx, dimensions, sizeof *point->values);
  point->cells = knn_alloc(ctx, dimensions, sizeof *point->cells);
  point->intervals =
      knn_alloc(ctx, knn_divide_up(dimensions, KNN_INTERVAL_LANES), sizeof *point->intervals);
  if (!point->values || !point->cells || !point->intervals) return false;
  /* Kernels pad a row with zeros, which must match nothing. */
  knn_intervals *last = &point->intervals[(dimensions - 1) / KNN_INTERVAL_LANES];
  for (size_t lane = 0; lane < KNN_INTERVAL_LANES; lane++)
    last->value[lane] = last->width[lane] = 1;
  return true;
}

size_t knn_npsim_point_bytes(const knn_grid *grid) {
  return grid->shape.dimensions *
         (sizeof(double) + sizeof(uint32_t) + sizeof(knn_intervals) / KNN_INTERVAL_LANES);
}

void knn_npsim_point_place(knn_npsim_point *point, knn_type type, const void *vector) {
  const knn_grid *grid = point->grid;
  size_t dimensions = grid->shape.dimensions;
  point->kernel->widen((knn_shape){type, dimensions}, vector, point->values);
  knn_grid_locate(grid, point->kernel, 0, 1, point->values, dimensions, point->cells);
  for (size_t i = 0; i < dimensions; i++) {
    size_t ahead = knn_min(i + DIMENSIONS_AHEAD, dimensions - 1);
    __builtin_prefetch(knn_grid_cells(grid, ahead) + point->cells[ahead]);
    knn_cell cell = knn_grid_cells(grid, i)[point->cells[i]];
    const double *edge = knn_grid_edges(grid, i) + point->cells[i];
    knn_intervals *intervals = &point->intervals[i / KNN_INTERVAL_LANES];
    size_t lane = i % KNN_INTERVAL_LANES;
    /* An interval of no width is left empty, so that only an equal value is close. */
    int flat = cell.width == 0;
    intervals->value[lane] = point->values[i];
    intervals->width[lane] = cell.width + flat;
    intervals->first_low[lane] = edge[-cell.first.before];
    intervals->first_high[lane] = edge[flat ? -cell.first.before : cell.first.after + 1];
    intervals->either_low[lane] = edge[-cell.either.before];
    intervals->either_high[lane] = edge[cell.either.after + 1];
  }
}

void knn_npsim_point_free(knn_npsim_point *point) {
  knn_free(point->values);
  knn_free(point->cells);
  knn_free(point->intervals);
  *point = (knn_npsim_point){0};
}
