/* From a graph's arguments to its settings and its source table, as the schema is now. */
#ifndef KNN_SQLITE_GRAPH_SOURCE_H
#define KNN_SQLITE_GRAPH_SOURCE_H

#include "sqlite/graph.h"

/* Reads the options into `graph->settings`. Only when `creating` must the CPU have the kernel. */
bool knn_graph_read_options(knn_job *job, knn_graph *graph, bool creating);

/* Opens `graph->source`, which is closed, and puts its names in the state that has been read. */
bool knn_graph_open_source(knn_job *job, knn_graph *graph);

void knn_graph_close_source(knn_graph *graph);

/* Whether the source has a row with exactly this key that takes part. */
bool knn_graph_source_has(knn_job *job, knn_graph *graph, const knn_value *key);

#endif
