/* What knnjoin keeps for one database connection. */
#ifndef KNN_SQLITE_CONNECTION_H
#define KNN_SQLITE_CONNECTION_H

#include "base/problem.h"
#include "sqlite/api.h"

#define KNN_MAX_NESTING 8

/* What knn_stats() shows. */
typedef struct knn_report {
  knn_stats engine;
  int threads; /* 0 before the first search */
  uint64_t r_rows, s_rows, skipped, dimensions;
  double seconds;
} knn_report;

typedef struct knn_cache knn_cache;

typedef struct knn_connection {
  sqlite3 *db;
  int users;
  int cpus; /* this and `memory` are 0 until a job needs them */
  uint64_t memory;
  const char *reading[KNN_MAX_NESTING]; /* the sources being read now, outermost first */
  int depth;
  bool writing_graph;
  struct knn_graph *planned_graph;     /* set by its xBestIndex */
  struct knn_graph_links *graph_links; /* NULL until a search needs them */
  knn_report latest;
  knn_cache *cache; /* NULL until a search needs it */
} knn_connection;

/* Has one user, the caller. NULL if out of memory. */
knn_connection *knn_connection_new(sqlite3 *db);

knn_connection *knn_connection_retain(knn_connection *connection);

/* Has the type of SQLite's destructors. */
void knn_connection_release(void *connection);

#endif
