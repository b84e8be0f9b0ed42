/* What the operating system grants this process, and its clock. */
#ifndef KNN_BASE_SYSTEM_H
#define KNN_BASE_SYSTEM_H

#include <stdint.h>

/* Seconds on a clock that never steps back. */
double knn_now(void);

/* These two read files, so ask once per connection rather than once per query. */

/* The CPUs that affinity and the control group's quota allow; at least 1. */
int knn_usable_cpus(void);

/* The bytes that the machine, the control group and the resource limits allow. */
uint64_t knn_usable_memory(void);

#endif
