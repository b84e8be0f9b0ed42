/* Deciding, from a sample, whether sketches would speed a scan up, and how wide they should be. */
#ifndef KNN_SCAN_SKETCHING_H
#define KNN_SCAN_SKETCHING_H

#include "scan/basis.h"

/* Makes the basis that should be fastest for about so many `pairs`, which may be none. The choice
 * depends on the data and the kernel only. Free the basis even if this fails. */
bool knn_sketching_choose(knn_context *ctx, knn_basis *basis, const knn_coder *coder,
                          const knn_problem *problem, double pairs);

#endif
