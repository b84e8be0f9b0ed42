/* A k-d tree over placed rows, for data whose few dimensions let whole regions be ruled out.
 *
 * Level 0 is the rows, in an order that halves space again and again. Each box of the next level
 * bounds KNN_FANOUT neighbours in the level below, and the kernel tests that many at once. */
#ifndef KNN_SCAN_BOX_TREE_H
#define KNN_SCAN_BOX_TREE_H

#include "base/sort.h"
#include "scan/coder.h"

#define KNN_TREE_DIMENSIONS ((size_t)64) /* at most */

#define KNN_FEW_DIMENSIONS ((size_t)12) /* where a tree nearly always beats a scan */

typedef struct knn_box_level {
  size_t count;
  float *lows, *highs; /* for each KNN_FANOUT boxes, their bounds in one dimension after another */
} knn_box_level;

/* All zero is empty. */
typedef struct knn_box_tree {
  const knn_coder *coder;
  uint32_t *order; /* level 0's positions in S */
  size_t depth;
  knn_box_level levels[8];
} knn_box_tree;

/* What building takes for each row. */
static inline size_t knn_box_tree_row_bytes(size_t dimensions) {
  return 9 * dimensions + 16;
}

/* For the Euclidean and absolute forms. Free the tree even if this fails. */
bool knn_box_tree_build(knn_context *ctx, knn_box_tree *tree, const knn_coder *coder,
                        const knn_rows *s, knn_span rows);

/* knn_coder_place(), kept within the range where float squares are finite. */
void knn_box_tree_place(const knn_coder *coder, const knn_probe *probe, float *placed);

void knn_box_tree_free(knn_box_tree *tree);

#endif
