/* The strategies `equal_width` and `dst`: how many partitions a row searches on each side. That
 * is the `window` option, or else the fewest that reach `recall` on a sample, unless the exact
 * schedule is cheaper. The choice counts pairs, so it is the same on every kernel. */
#ifndef KNN_STRATEGY_PROJECTED_H
#define KNN_STRATEGY_PROJECTED_H

#include "base/plan.h"

knn_plan_opener knn_projected_open;

#endif
