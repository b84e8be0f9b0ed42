/* The single-point searches of one cursor in one run of a statement. */
#ifndef KNN_SQLITE_SEARCH_RUN_H
#define KNN_SQLITE_SEARCH_RUN_H

#include "sqlite/corpus.h"
#include "sqlite/point.h"

/* Starts all zero, and must not move. Start `job`, and finish `settings` before each search. */
typedef struct knn_search_run {
  knn_job job;
  knn_settings settings;
  knn_point point;
  knn_corpus *corpus; /* the answer's positions are in its ids */
  knn_nearest answer;
  double *similarities; /* under NPsim */
  size_t answer_capacity, similarities_capacity;
} knn_search_run;

/* Finds the answer. Once the run has loaded a source, its later searches see the same rows. */
bool knn_search_run_answer(knn_search_run *run, const char *source, sqlite3_value *point);

/* Ends its job too. */
void knn_search_run_end(knn_search_run *run);

#endif
