/* NPsim's grid: each dimension of S, cut twice into intervals of about equal numbers of rows.
 *
 * The edges of both cuts together divide a dimension into cells, so one search finds both of a
 * value's intervals. A grid holds no reference to the rows that it was cut from. */
#ifndef KNN_NPSIM_GRID_H
#define KNN_NPSIM_GRID_H

#include "kernel/kernel.h"

/* How many cells lie before and after a cell in some interval that holds it. Never more than a
 * few, as the two cuts' steps are within a factor of two. */
typedef struct knn_extent {
  uint8_t before, after;
} knn_extent;

typedef struct __attribute__((packed, aligned(4))) knn_cell {
  double width;      /* of its interval in the first cut */
  knn_extent first;  /* that interval */
  knn_extent either; /* the union of its intervals in the two cuts */
} knn_cell;

typedef struct knn_grid_level {
  double *edges;
  size_t pitch; /* from one dimension's to the next's */
} knn_grid_level;

typedef struct knn_grid {
  knn_shape shape;
  size_t rows;       /* in the whole of S */
  size_t steps[2];   /* of the first cut and the second */
  size_t cell_limit; /* the most that a dimension can have */
  knn_cell *cells;
  knn_grid_level levels[11]; /* a search tree: all the edges, then every eighth, and so on */
  size_t depth;
  size_t dimension_bytes;
} knn_grid;

/* Each cell's lower edge: -infinity for the first, and infinity past the last. */
static inline double *knn_grid_edges(const knn_grid *grid, size_t dimension) {
  return grid->levels[0].edges + dimension * grid->levels[0].pitch;
}

static inline knn_cell *knn_grid_cells(const knn_grid *grid, size_t dimension) {
  return grid->cells + dimension * grid->cell_limit;
}

/* A grid for `rows` rows (at least one), with no dimension cut yet. Reads `intervals` and `theta`.
 * The type is not KNN_BIT. */
knn_grid *knn_grid_open(knn_context *ctx, const knn_options *options, knn_shape shape, size_t rows);

/* Cuts the dimensions from `first` on. `columns` has every row of S, but only as many dimensions
 * as are to be cut now. Scratch stays within `memory`, or 16 bytes a row if that is more. */
bool knn_grid_cut(knn_context *ctx, knn_grid *grid, const knn_rows *columns, size_t first,
                  size_t memory);

/* Both steps, for an S that is in memory. */
knn_grid *knn_grid_build(knn_context *ctx, const knn_options *options, const knn_rows *s,
                         size_t memory);

/* Finds the cell of each of `count` values. Value i is in dimension `dimension` + i * `step`. */
void knn_grid_locate(const knn_grid *grid, const knn_kernel *kernel, size_t dimension, size_t step,
                     const double *values, size_t count, uint32_t *cells);

size_t knn_grid_bytes(const knn_grid *grid);

/* Safe on NULL. */
void knn_grid_close(knn_grid *grid);

#endif
