#include "base/problem.h"

#include <math.h>

const char *const knn_metric_names[KNN_METRIC_COUNT] = {"l2", "cosine",  "dot",
                                                        "l1", "hamming", "npsim"};
const char *const knn_strategy_names[KNN_STRATEGY_COUNT] = {"exact", "approx", "equal_width", "dst",
                                                            "bnlj"};
const char *const knn_kernel_names[KNN_KERNEL_COUNT] = {"portable", "avx2", "avx512", "amx",
                                                        "neon"};

knn_options knn_default_options(void) {
  return (knn_options){.k = 1,
                       .kernel = KNN_KERNEL_BEST,
                       .min_distance = -INFINITY,
                       .radius = INFINITY,
                       .recall = 0.95,
                       .theta = 0.6};
}
