/* The exact join under NPsim: one indexed search for each row of R, many at a time. */
#ifndef KNN_NPSIM_PLAN_H
#define KNN_NPSIM_PLAN_H

#include "base/plan.h"

knn_plan_opener knn_npsim_open;

#endif
