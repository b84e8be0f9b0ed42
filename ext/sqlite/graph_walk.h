/* A cursor's way through stored lists: all their rows, or those with one r_id or s_id. */
#ifndef KNN_SQLITE_GRAPH_WALK_H
#define KNN_SQLITE_GRAPH_WALK_H

#include "sqlite/graph_store.h"

/* Starts all zero but for `job` and `graph`, and may be started again and again. */
typedef struct knn_graph_walk {
  knn_job *job;
  knn_graph *graph;
  int lookup; /* its column, or -1 for a scan */
  knn_ids matches;
  size_t next_match;
  knn_value match;
  knn_roster roster;
  knn_stored reverse, list; /* the current row is the list's entry */
  knn_value owner;          /* of the list */
  size_t rank;              /* 0 after the last row */
  bool counted;             /* among the graph's walkers */
} knn_graph_walk;

/* Moves to the first row; a scan ignores the last two arguments. Errors go to the walk's job. */
void knn_graph_walk_start(knn_graph_walk *walk, int lookup, sqlite3_value *wanted,
                          knn_collation collation);

void knn_graph_walk_next(knn_graph_walk *walk);

/* xColumn for one of the pair's columns. */
void knn_graph_walk_column(const knn_graph_walk *walk, sqlite3_context *call, int column);

/* Leaves it as it started. */
void knn_graph_walk_free(knn_graph_walk *walk);

#endif
