/* A cursor's way through a join's rows: all of them, or those with one r_id or s_id. */
#ifndef KNN_SQLITE_WALK_H
#define KNN_SQLITE_WALK_H

#include "sqlite/results.h"

enum { KNN_COLUMN_R_ID, KNN_COLUMN_S_ID, KNN_COLUMN_RANK, KNN_COLUMN_DISTANCE, KNN_PAIR_COLUMNS };

/* The rows come in stretches of one list: whole lists, or under `s_id = ?` single items. Starts
 * all zero but for the first four fields. */
typedef struct knn_walk {
  knn_results *results;
  knn_positions *matches; /* room for those of a look-up */
  knn_ids *order;         /* the positions in R that a scan follows; NULL for R's own order */
  int lookup;             /* its column, or -1 for a scan */
  size_t next;            /* the row of R, or the match, that follows */
  const knn_entry *entries, *entries_end; /* what is left of the current match in S */
  size_t r;
  const knn_neighbour *list;
  size_t index, end; /* equal only after the last row */
} knn_walk;

/* Moves to the first row; a scan ignores the other arguments. Errors go to the results' job. */
void knn_walk_start(knn_walk *walk, sqlite3_value *wanted, knn_collation collation);

/* Moves to the start of the next stretch that has a row, or to the end. */
void knn_walk_advance(knn_walk *walk);

static inline void knn_walk_next(knn_walk *walk) {
  if (++walk->index == walk->end) knn_walk_advance(walk);
}

static inline bool knn_walk_ended(const knn_walk *walk) {
  return walk->index == walk->end;
}

/* xColumn for one of the pair's columns. */
void knn_walk_column(const knn_walk *walk, sqlite3_context *call, int column);

#endif
