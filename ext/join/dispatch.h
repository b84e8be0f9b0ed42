/* Which plan answers a problem that is in memory. */
#ifndef KNN_JOIN_DISPATCH_H
#define KNN_JOIN_DISPATCH_H

#include "base/plan.h"

knn_plan_opener knn_plan_open;

#endif
