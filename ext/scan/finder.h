/* Exact searches for one point at a time among rows in memory, for every metric but NPsim.
 * A finder speeds up with use: it makes codes, and later sketches, once they would have paid. */
#ifndef KNN_SCAN_FINDER_H
#define KNN_SCAN_FINDER_H

#include "base/nearest.h"
#include "kernel/kernel.h"

typedef struct knn_finder knn_finder;

/* `s` is not empty; its vectors and groups outlive the finder, but `ctx` need not. */
knn_finder *knn_finder_open(knn_context *ctx, const knn_kernel *kernel, knn_metric metric,
                            const knn_rows *s);

/* As knn_npsim_finder_run(). The finder may grow to `memory` bytes. After a failure, close it. */
bool knn_finder_run(knn_context *ctx, knn_finder *finder, size_t memory, knn_type type,
                    const void *vector, uint32_t group, knn_nearest *nearest);

/* The memory that it holds, beside the rows. */
size_t knn_finder_bytes(const knn_finder *finder);

/* Safe on NULL. */
void knn_finder_close(knn_finder *finder);

#endif
