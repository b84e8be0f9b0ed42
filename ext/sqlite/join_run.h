/* A join from the text of its sources to the engine's batches, with its statistics and progress. */
#ifndef KNN_SQLITE_JOIN_RUN_H
#define KNN_SQLITE_JOIN_RUN_H

#include "join/join.h"
#include "sqlite/dataset.h"

/* Starts all zero, and must not move. Start `job` and finish `settings` before loading. */
typedef struct knn_join_run {
  knn_job job;
  knn_settings settings;
  knn_dataset *r, *s; /* the same one in a self-join */
  knn_dataset datasets[2];
  knn_groups groups; /* empty once loaded, unless `keep_groups` is set */
  bool keep_groups;
  knn_spool twins;
  knn_join *join;
  size_t done; /* rows of R whose lists have been handed out */
  knn_report report;
} knn_join_run;

/* Reads both sources completely. No statement of theirs stays open. */
bool knn_join_run_load(knn_join_run *run, const char *r, const char *s);

/* The lists of the next rows of R, valid until the next call. NULL at the end, or on an error.
 * If k is 0 or S is empty there are none at all. */
const knn_batch *knn_join_run_next(knn_join_run *run);

/* Makes `report` the connection's latest, with the time since `started` added. */
void knn_join_run_publish(knn_join_run *run, double started);

/* Goes back to the first row of R, without reading the sources again. */
void knn_join_run_rewind(knn_join_run *run);

/* Ends its job too. */
void knn_join_run_end(knn_join_run *run);

#endif
