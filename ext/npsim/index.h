/* Inverted lists that tally, for a point, how many intervals each row shares with it.
 *
 * A row's tally gets 2 from each dimension where it shares the point's interval of the first cut,
 * and 1 from each where it shares only that of the second. It may be too high, never too low.
 *
 * Rows are indexed in blocks whose tallies stay in cache. For each dimension a block lists
 * its rows cell by cell; a crowded cell holds a bitmap in its list's place. */
#ifndef KNN_NPSIM_INDEX_H
#define KNN_NPSIM_INDEX_H

#include "npsim/point.h"

#define KNN_NPSIM_BLOCK ((size_t)32768)

typedef struct knn_npsim_index {
  const knn_grid *grid;
  size_t count; /* the first `count` rows are indexed */
  int shift;    /* a list serves 2^shift cells, where a block has fewer rows than cells */
  size_t lists; /* per block and dimension */
  uint16_t *starts, *members;
} knn_npsim_index;

/* Indexes as many of `rows`, which are any slice of the grid's S, as `memory` allows: perhaps
 * none. It may take 3 MB more while it works. Free the index whether or not this succeeds. */
bool knn_npsim_index_build(knn_context *ctx, knn_npsim_index *index, const knn_kernel *kernel,
                           const knn_grid *grid, const knn_rows *rows, size_t memory);

size_t knn_npsim_index_bytes(const knn_npsim_index *index);

/* The scratch that one thread needs for knn_npsim_index_tally(). */
size_t knn_npsim_index_scratch_bytes(const knn_grid *grid);

/* Tallies the block that starts at row `first`, and writes zeros up to a whole KNN_BITMAP_TILE. */
void knn_npsim_index_tally(const knn_npsim_index *index, const knn_npsim_point *point, size_t first,
                           void *scratch, uint16_t *tallies);

void knn_npsim_index_free(knn_npsim_index *index);

#endif
