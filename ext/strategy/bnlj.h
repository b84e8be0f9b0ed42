/* The block nested loop join: every pair is measured. It shares nothing with the block scan but
 * the distance itself, so each can check the other. */
#ifndef KNN_STRATEGY_BNLJ_H
#define KNN_STRATEGY_BNLJ_H

#include "base/plan.h"

knn_plan_opener knn_bnlj_open;

#endif
