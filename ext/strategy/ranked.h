/* The exact join for a small S. Each row of R gets the estimated keys of all S at once, so it can
 * measure its likeliest neighbours first and needs no candidate list. That scores a self-join's
 * pairs twice, but where k is large beside S the lists would cost more. */
#ifndef KNN_STRATEGY_RANKED_H
#define KNN_STRATEGY_RANKED_H

#include "base/plan.h"
#include "kernel/kernel.h"

/* Roughly, nanoseconds on one thread; infinite if the problem does not suit. */
double knn_ranked_time(const knn_problem *problem, const knn_kernel *kernel);

/* The least memory that it needs beside a batch. */
size_t knn_ranked_bytes(const knn_problem *problem);

knn_plan_opener knn_ranked_open;

#endif
