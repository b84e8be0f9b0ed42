/* A join's inputs, wherever their spools are, and slices of them read into memory. */
#ifndef KNN_JOIN_INPUTS_H
#define KNN_JOIN_INPUTS_H

#include "base/problem.h"
#include "join/snapshot.h"
#include "npsim/grid.h"

typedef struct knn_inputs {
  knn_problem whole; /* its pointers are NULL for what is in a file */
  knn_snapshot *r, *s;
  knn_spool *twins;
} knn_inputs;

/* Moves all that is large to files. */
bool knn_inputs_spill(knn_context *ctx, knn_inputs *inputs);

/* NPsim's grid for all of S, cut as many columns at a time as fit in `memory`. */
knn_grid *knn_inputs_grid(knn_context *ctx, const knn_inputs *inputs, size_t memory);

/* Room for slices, side by side. */
typedef struct knn_slices {
  uint8_t *vectors;
  uint32_t *groups; /* NULL without `group_by` */
} knn_slices;

/* Free the slices even if this fails. */
bool knn_slices_init(knn_context *ctx, knn_slices *slices, const knn_problem *whole, size_t rows);

/* Reads `count` of a snapshot's rows, from `first`, to the rows from `place`. */
bool knn_slices_load(knn_context *ctx, knn_slices *slices, size_t place,
                     const knn_snapshot *snapshot, size_t first, size_t count);

knn_rows knn_slices_rows(const knn_slices *slices, knn_shape shape, size_t place, size_t count);

void knn_slices_free(knn_slices *slices);

/* Writes the twins of `count` rows of R from `first`, as positions in all of S. */
bool knn_inputs_twins(knn_context *ctx, const knn_inputs *inputs, size_t first, size_t count,
                      uint32_t *twins);

#endif
