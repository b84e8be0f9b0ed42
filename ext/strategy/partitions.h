/* The partitions of S under `equal_width` or `dst`: the ones that a join uses and that
 * knn_partitions shows. */
#ifndef KNN_STRATEGY_PARTITIONS_H
#define KNN_STRATEGY_PARTITIONS_H

#include "base/problem.h"
#include "strategy/line.h"

/* All zero is empty. */
typedef struct knn_partitions {
  knn_partition_list list; /* along the line; none is empty */
  uint32_t *parts;         /* each row's, as an index into the list */
} knn_partitions;

/* From the projections of all of S, which has rows. Free the partitions even if this fails. */
bool knn_partitions_cut(knn_context *ctx, knn_partitions *partitions, const knn_options *options,
                        const double *projections, size_t count);

/* For each row, in a new array, the partition that holds its projection, or else the nearest, the
 * lower one on a tie. */
uint32_t *knn_partitions_route(knn_context *ctx, const knn_partitions *partitions,
                               const knn_options *options, const knn_rows *rows);

void knn_partitions_free(knn_partitions *partitions);

#endif
