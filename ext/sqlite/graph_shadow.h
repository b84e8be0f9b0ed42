/* A graph's shadow tables as parts of the schema, and its state. */
#ifndef KNN_SQLITE_GRAPH_SHADOW_H
#define KNN_SQLITE_GRAPH_SHADOW_H

#include "sqlite/graph.h"

/* Their suffixes. The first three are in the order of knn_record_kind. */
enum { KNN_SHADOW_KEYS = 3, KNN_SHADOW_STATE, KNN_SHADOW_COUNT };
extern const char *const knn_shadow_names[KNN_SHADOW_COUNT];

/* Records SQLITE_CORRUPT_VTAB. Returns false. */
bool knn_graph_damaged(knn_job *job, const knn_graph *graph, const char *what);

/* Whether the job failed for what is in the database, and not for a lock, an interrupt or so. */
static inline bool knn_graph_is_at_fault(const knn_job *job) {
  return job->ctx.status == KNN_INVALID || job->code == SQLITE_ERROR ||
         job->code == SQLITE_CORRUPT_VTAB;
}

/* Whether the graph's schema has a table of this name and suffix that is neither view nor virtual.
 */
bool knn_graph_has_table(knn_job *job, const knn_graph *graph, const char *name,
                         const char *suffix);

/* xShadowName. */
int knn_shadow_owns(const char *suffix);

/* Makes the tables, or if `repairing` those that are missing, and marks them as holding no lists.
 */
bool knn_shadow_create(knn_job *job, knn_graph *graph, bool repairing);

/* Must pass under each new schema before the tables are used. */
bool knn_shadow_verify(knn_job *job, knn_graph *graph);

bool knn_shadow_rename(knn_job *job, const knn_graph *graph, const char *name);

/* Works however damaged they are, and leaves what names it could read in `graph->state`. */
bool knn_shadow_drop(knn_job *job, knn_graph *graph);

/* These move `graph->state`; its names are read only when asked for. */
bool knn_shadow_read_state(knn_job *job, knn_graph *graph, bool names);
bool knn_shadow_write_state(knn_job *job, knn_graph *graph);

#endif
