/* Searches for one point at a time in a snapshot, under any metric, in memory or in files. */
#ifndef KNN_JOIN_SEARCHER_H
#define KNN_JOIN_SEARCHER_H

#include "join/snapshot.h"
#include "npsim/finder.h"
#include "npsim/point.h"
#include "scan/finder.h"

typedef struct knn_query {
  const knn_kernel *kernel;
  knn_type type;
  const void *vector; /* checked, and with the snapshot's dimensions */
  uint32_t group;     /* under a group rule */
} knn_query;

/* What searches build and keep for the next. Starts all zero. It serves one snapshot, which is not
 * empty, under one metric and one NPsim grid. */
typedef struct knn_searcher {
  const knn_kernel *kernel;
  knn_finder *finder;
  knn_npsim_finder *npsim;
  knn_grid *grid; /* for a snapshot in a file */
} knn_searcher;

/* Fills and finishes `nearest`, fresh from knn_nearest_start(). Under NPsim, also writes each
 * neighbour's similarity. The searcher may grow to `memory` bytes. */
bool knn_searcher_run(knn_context *ctx, knn_searcher *searcher, knn_snapshot *s, size_t memory,
                      const knn_query *query, knn_nearest *nearest, double *similarities);

size_t knn_searcher_bytes(const knn_searcher *searcher);

/* Leaves it all zero. */
void knn_searcher_free(knn_searcher *searcher);

#endif
