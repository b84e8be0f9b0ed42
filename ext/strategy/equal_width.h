/* Ma et al. (2022), Algorithm 2: the line in partitions of one width.
 *
 * The paper rounds that width down, which makes it 0 on the paper's own data. Here it is the real
 * quotient, measured from the smallest projection. */
#ifndef KNN_STRATEGY_EQUAL_WIDTH_H
#define KNN_STRATEGY_EQUAL_WIDTH_H

#include "strategy/line.h"

/* Cuts a line that has rows into `count` partitions, and appends those that are not empty. */
bool knn_equal_width_cut(knn_context *ctx, const knn_line *line, uint64_t count,
                         knn_partition_list *partitions);

#endif
