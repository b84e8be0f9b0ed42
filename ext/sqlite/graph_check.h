/* A graph's integrity check. */
#ifndef KNN_SQLITE_GRAPH_CHECK_H
#define KNN_SQLITE_GRAPH_CHECK_H

#include "sqlite/graph.h"

/* Checks that the shadow tables agree with each other and, unless changes are waiting for a
 * refresh, with the source. Reads everything once, and computes no distance. */
bool knn_graph_check(knn_job *job, knn_graph *graph);

#endif
