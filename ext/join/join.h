/* A join from its snapshots to its last batch. */
#ifndef KNN_JOIN_JOIN_H
#define KNN_JOIN_JOIN_H

#include "base/nearest.h"
#include "join/snapshot.h"

typedef struct knn_join knn_join;

/* `r` and `s` have one shape, and may be empty. Pass one snapshot as both for a self-join, where
 * each row is its own twin. Otherwise `twins` holds a uint32_t for each row of R, its twin's
 * position or KNN_NO_ROW; NULL means that no row has one. The join may move these to files, and
 * they outlive it. The options suit each other: the metric is one that the strategy takes. */
knn_join *knn_join_open(knn_context *ctx, const knn_options *options, knn_snapshot *r,
                        knn_snapshot *s, knn_spool *twins);

/* The same without twins, for rows taken from a larger S. Under NPsim, `grid` is that S's. */
knn_join *knn_join_open_part(knn_context *ctx, const knn_options *options, knn_snapshot *r,
                             knn_snapshot *s, const struct knn_grid *grid);

/* The lists of the next rows of R, valid until the next call. NULL at the end, or on an error. */
const knn_batch *knn_join_next(knn_join *join);

/* What has been done so far. */
const knn_stats *knn_join_stats(const knn_join *join);

/* Safe at any point, and on NULL. */
void knn_join_close(knn_join *join);

#endif
