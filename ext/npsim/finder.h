/* Single-point searches under NPsim: index a table once, then ask as often as needed. */
#ifndef KNN_NPSIM_FINDER_H
#define KNN_NPSIM_FINDER_H

#include "base/nearest.h"
#include "kernel/kernel.h"

typedef struct knn_npsim_finder knn_npsim_finder;

/* `s` is all of S and is not empty; its vectors and groups outlive the finder, but `ctx` need not.
 * Of the options only `theta` and `intervals` shape it. Rows whose index would not fit in `memory`
 * are scanned by each search. */
knn_npsim_finder *knn_npsim_finder_open(knn_context *ctx, const knn_options *options,
                                        const knn_rows *s, size_t memory);

/* Fills `nearest`, fresh from knn_nearest_start(), whose options and twin say which rows are
 * eligible; the caller finishes it. `vector` has S's dimensions and elements of `type`. `group` is
 * its group, under a group rule. */
bool knn_npsim_finder_run(knn_context *ctx, knn_npsim_finder *finder, const knn_kernel *kernel,
                          knn_type type, const void *vector, uint32_t group, knn_nearest *nearest);

/* NPsim between the latest search's vector and a row, without the rounding of 1 - distance. */
double knn_npsim_finder_similarity(const knn_npsim_finder *finder, size_t position);

/* The memory that it holds, beside the rows. */
size_t knn_npsim_finder_bytes(const knn_npsim_finder *finder);

/* Safe on NULL. */
void knn_npsim_finder_close(knn_npsim_finder *finder);

#endif
