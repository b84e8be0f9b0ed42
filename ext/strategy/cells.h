/* S cut into k-means cells, and the cells nearest to a row. All of it works on the scan's codes,
 * with integer products and serial sums, so nothing depends on threads or timing. */
#ifndef KNN_STRATEGY_CELLS_H
#define KNN_STRATEGY_CELLS_H

#include "scan/ranker.h"
#include "scan/scan.h"

typedef struct knn_cells_worker {
  knn_ranker ranker;
  knn_targets targets; /* for ranking a cell's members */
} knn_cells_worker;

/* All zero is empty. */
typedef struct knn_cells {
  const knn_scan *scan;
  size_t count;
  knn_targets centres;
  uint32_t *homes;   /* each useful row's cell, by position in S */
  uint32_t *members; /* the useful rows, by cell */
  size_t *starts;    /* of each cell's members */
  knn_cells_worker *workers;
} knn_cells;

/* The pairs of a row and a centre that knn_cells_build() scores. */
double knn_cells_pairs(size_t rows, size_t count);

/* count <= useful.count. Free the cells even if this fails. */
bool knn_cells_build(knn_cells *cells, const knn_scan *scan, knn_span useful, size_t count);

static inline knn_span knn_cells_members(const knn_cells *cells, size_t cell) {
  return (knn_span){cells->members, cells->starts[cell],
                    cells->starts[cell + 1] - cells->starts[cell]};
}

/* Writes the `probes` nearest cells of the span's row i, in no order, from routes[i * probes]. */
bool knn_cells_route(knn_cells *cells, const knn_codes *codes, knn_span rows, size_t probes,
                     uint32_t *routes);

/* Replaces each cell number targets[i] with the fewest probes that surely take the span's row i
 * there. */
bool knn_cells_rank(knn_cells *cells, const knn_codes *codes, knn_span rows, uint32_t *targets);

void knn_cells_free(knn_cells *cells);

#endif
