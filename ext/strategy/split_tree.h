/* Ma et al. (2022), section 5.2.2: the distance split tree. The root's children have equal widths,
 * a node with too many rows is halved by width, and the leaves in preorder are the partitions.
 *
 * The paper inserts rows one by one. The line is sorted, so the same leaves come from the top
 * down, and no node is kept. A node whose projections are all equal stays a leaf at any size. */
#ifndef KNN_STRATEGY_SPLIT_TREE_H
#define KNN_STRATEGY_SPLIT_TREE_H

#include "strategy/line.h"

/* Appends the leaves that are not empty. `children` is the paper's 2^c, `max_rows` its maxNum. */
bool knn_split_tree_cut(knn_context *ctx, const knn_line *line, uint64_t children,
                        uint64_t max_rows, knn_partition_list *leaves);

#endif
