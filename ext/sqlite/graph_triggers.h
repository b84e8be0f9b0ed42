/* What notices writes to a graph's source, in plain SQL that needs no extension.
 *
 * Triggers replace a random token. They do not say which rows changed, because they cannot know:
 * REPLACE deletes rows without them. graph_diff finds that out. */
#ifndef KNN_SQLITE_GRAPH_TRIGGERS_H
#define KNN_SQLITE_GRAPH_TRIGGERS_H

#include "sqlite/graph.h"

/* Sets `graph->watched`. The source is open. */
bool knn_triggers_inspect(knn_job *job, knn_graph *graph);

/* Sets `graph->has_token`, and the token if the graph is watched and has one. */
bool knn_triggers_read_token(knn_job *job, knn_graph *graph);

/* Makes the triggers and what goes with them, which must have been removed. The token stays. */
bool knn_triggers_install(knn_job *job, knn_graph *graph);

/* Makes the token's table. */
bool knn_triggers_create(knn_job *job, const knn_graph *graph);

/* Gives the token a new value, and puts it in the state. */
bool knn_triggers_renew_token(knn_job *job, knn_graph *graph);

/* Leaves only the token's table and the guard. */
bool knn_triggers_remove(knn_job *job, const knn_graph *graph);

/* Moves everything to the graph's new name. */
bool knn_triggers_rename(knn_job *job, knn_graph *graph, const char *name);

/* Leaves nothing. */
bool knn_triggers_drop(knn_job *job, knn_graph *graph);

#endif
