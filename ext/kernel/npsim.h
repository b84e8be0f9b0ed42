/* The data that the kernels' NPsim arithmetic works on. */
#ifndef KNN_KERNEL_NPSIM_H
#define KNN_KERNEL_NPSIM_H

#include "base/vector.h"

/* Edges in a node of a search tree: one cache line. */
#define KNN_FAN ((size_t)8)

/* Dimension i adds to partial sum i % KNN_INTERVAL_LANES, on every kernel. */
#define KNN_INTERVAL_LANES 8

/* Where a point lies in some consecutive dimensions. Intervals are half open. */
typedef struct knn_intervals {
  double value[KNN_INTERVAL_LANES];
  double width[KNN_INTERVAL_LANES]; /* above 0 */
  double first_low[KNN_INTERVAL_LANES], first_high[KNN_INTERVAL_LANES];
  double either_low[KNN_INTERVAL_LANES], either_high[KNN_INTERVAL_LANES];
} knn_intervals;

/* A and E in NPsim's definition. */
typedef struct knn_overlap {
  double closeness, shared;
} knn_overlap;

/* A bitmap of rows is made of tiles. Within one, neighbouring rows have the same bit of
 * neighbouring words, so that a shift and a mask turn a vector of words into one of tallies. */
#define KNN_TILE_WORDS ((size_t)32)
#define KNN_BITMAP_TILE (16 * KNN_TILE_WORDS)

static inline void knn_bitmap_set(uint16_t *bitmap, size_t row) {
  size_t word = row / KNN_BITMAP_TILE * KNN_TILE_WORDS + row % KNN_TILE_WORDS;
  bitmap[word] |= (uint16_t)(1U << (row / KNN_TILE_WORDS % 16));
}

/* A plane for each bit of a tally, one for carries and one of zeros. */
static inline size_t knn_bitmap_scratch_bytes(size_t rows) {
  return (16 + 2) * rows / 8;
}

/* A peak is the highest of this many tallies. */
#define KNN_PEAK_SPAN ((size_t)32)

#endif
