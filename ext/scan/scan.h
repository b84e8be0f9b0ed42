/* The block scan that every strategy but bnlj runs on. A strategy opens a window of R, says which
 * rows meet, and collects each row's nearest among those that it met. */
#ifndef KNN_SCAN_SCAN_H
#define KNN_SCAN_SCAN_H

#include "base/sort.h"
#include "scan/codes.h"
#include "scan/lists.h"

/* Which side of a meeting is of R, and is looking for neighbours in the other. */
typedef enum knn_flow {
  KNN_HELD_SEEK,
  KNN_HELD_PRIME, /* only lowers their reaches, so the pairs must meet again; see priming.h */
  KNN_HELD_GAUGE, /* the same whatever k is, so the reaches prove nothing and must be forgotten */
  KNN_STREAMED_SEEK,
  KNN_BOTH_SEEK,     /* in a self-join, with both sides in the window */
  KNN_BOTH_SEEK_ONCE /* the same, for two spans of one order: a held row meets only later rows */
} knn_flow;

/* Every held row meets every streamed row. Held rows are repacked, and work in panels of 64, so
 * let the streamed side be the longer. */
typedef struct knn_meeting {
  knn_span held, streamed;
  knn_flow flow;
} knn_meeting;

typedef struct knn_scan_worker knn_scan_worker;

typedef struct knn_scan {
  knn_context *ctx;
  const knn_problem *problem;
  knn_stats *stats;
  knn_coder coder;
  knn_basis basis; /* with one, tiles hold sketches, and full codes check the pairs that pass */
  knn_codes s_full, s_sketches;
  knn_codes r_full, r_sketches; /* of the window; unused in a self-join */
  knn_lists lists;
  /* NULL, or for each row of the window a number that near rows share. Rows are then collected in
   * its order, which keeps their neighbours in cache. The scan frees it. */
  uint32_t *homes;
  size_t budget;
  size_t memory; /* the part that a window may take */
  knn_scan_worker **workers;
} knn_scan;

/* Codes S for about so many `pairs`, with `sketches` if allowed and if they pay. Close the scan
 * even if this fails. */
bool knn_scan_open(knn_scan *scan, knn_context *ctx, const knn_problem *problem, size_t memory,
                   double pairs, bool sketches, knn_stats *stats);

/* Allows sketches after all, between windows. */
bool knn_scan_add_sketches(knn_scan *scan, double pairs);

/* The most rows that a window has room for; at least 1. */
size_t knn_scan_window_limit(const knn_scan *scan);

/* Starts a window of R, with empty lists. */
bool knn_scan_begin(knn_scan *scan, size_t first, size_t count);

/* Makes a copy of these the window's `homes`. */
bool knn_scan_set_homes(knn_scan *scan, const uint32_t *homes);

/* Runs the meetings in parallel, roughly in order; the earlier that near rows meet, the cheaper.
 * No pair may meet twice in one window unless `lists.repeats` is set. Pairs that the groups or the
 * twin rule forbid are skipped. Afterwards check `lists.overflowed`. */
bool knn_scan_run(knn_scan *scan, const knn_meeting *meetings, size_t count);

/* Fills `batch` with the nearest so far of these rows of the window: list i is the span's row i. */
bool knn_scan_collect(knn_scan *scan, knn_span rows, knn_batch *batch);

/* The same for the rows from `first`, as many before `end` as make a batch of modest size. */
bool knn_scan_collect_next(knn_scan *scan, size_t first, size_t end, knn_batch *batch);

/* Roughly, nanoseconds on one thread for each pair in a large meeting. */
double knn_scan_pace(const knn_scan *scan);

/* The codes that tiles hold, for rows of S and for the window's rows. */
static inline const knn_codes *knn_scan_s_codes(const knn_scan *scan) {
  return scan->basis.width ? &scan->s_sketches : &scan->s_full;
}

static inline const knn_codes *knn_scan_r_codes(const knn_scan *scan) {
  if (scan->problem->same) return knn_scan_s_codes(scan);
  return scan->basis.width ? &scan->r_sketches : &scan->r_full;
}

void knn_scan_close(knn_scan *scan);

#endif
