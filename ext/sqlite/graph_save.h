/* Bringing the stored lists up to date. These run inside the user's statement, so they commit and
 * roll back with it. */
#ifndef KNN_SQLITE_GRAPH_SAVE_H
#define KNN_SQLITE_GRAPH_SAVE_H

#include "sqlite/graph.h"

bool knn_graph_create(knn_job *job, knn_graph *graph);

/* Stores what has changed, and puts back any trigger that is missing. */
bool knn_graph_refresh(knn_job *job, knn_graph *graph);

/* Trusts nothing that is stored, and so repairs any damage. */
bool knn_graph_rebuild(knn_job *job, knn_graph *graph);

#endif
