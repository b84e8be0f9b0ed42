/* Which lists are right now: the stored ones, or a draft. Every use of a graph starts here. */
#ifndef KNN_SQLITE_GRAPH_CURRENT_H
#define KNN_SQLITE_GRAPH_CURRENT_H

#include "sqlite/graph_draft.h"

/* Brings what `graph` knows up to date, at a cost that owes nothing to the size of the data. Call
 * it from a statement that uses the graph, whose transaction keeps the answer true. */
bool knn_graph_look(knn_job *job, knn_graph *graph);

/* After a look: whether the triggers vouch that the source is as it was stored. */
static inline bool knn_graph_is_clean(const knn_graph *graph) {
  return graph->has_token && graph->token == graph->state.token && graph->state.rows >= 0;
}

/* After a look: whether the stored lists are known to be right. */
static inline bool knn_graph_stands(const knn_graph *graph) {
  return knn_graph_is_clean(graph) || (graph->draft && graph->draft->unchanged);
}

/* Looks, and unless the graph is clean makes sure that `graph->draft` is there. */
bool knn_graph_catch_up(knn_job *job, knn_graph *graph, knn_draft_aim aim);

/* A trigger that someone has put on a shadow table runs in the middle of our writes, and must not
 * use a graph then. */
static inline bool knn_graph_admit(knn_job *job) {
  return !job->connection->writing_graph ||
         knn_refuse(job, "a graph cannot be used while one is being written");
}

/* Makes the next look start afresh. */
void knn_graph_forget(knn_graph *graph);

#endif
