/* The connected components of a radius self-join, without its pairs. */
#ifndef KNN_JOIN_CLUSTERS_H
#define KNN_JOIN_CLUSTERS_H

#include "base/problem.h"
#include "join/snapshot.h"

/* Sets firsts[i] to the position of the first row in row i's cluster. `s` is not empty, and may be
 * moved to files. The options' k and twin rule are ignored. Adds to `stats`. */
bool knn_clusters_find(knn_context *ctx, const knn_options *options, knn_snapshot *s,
                       uint32_t *firsts, knn_stats *stats);

#endif
