/* The approximate join, for l2, cosine and dot. S is cut into cells, and each row of R meets the
 * members of its nearest cells: as many cells as a solved sample shows that `recall` needs. */
#ifndef KNN_STRATEGY_APPROX_H
#define KNN_STRATEGY_APPROX_H

#include "base/plan.h"

knn_plan_opener knn_approx_open;

#endif
