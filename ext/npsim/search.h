/* The nearest rows to one point under NPsim. Rows are scored in order of the bound that their
 * tallies give, until none that is left could get into the list. */
#ifndef KNN_NPSIM_SEARCH_H
#define KNN_NPSIM_SEARCH_H

#include "base/nearest.h"
#include "npsim/index.h"

/* One thread's workspace. All zero is safe to free. */
typedef struct knn_npsim_search {
  knn_npsim_point point; /* place it before each search */
  const knn_npsim_index *index;
  const knn_rows *rows;
  uint16_t *tallies, *peaks;
  uint32_t *found, *ranked, *histogram;
  void *scratch;
} knn_npsim_search;

/* `index` was built from `rows`, and both outlive the search. */
bool knn_npsim_search_init(knn_context *ctx, knn_npsim_search *search, const knn_kernel *kernel,
                           const knn_npsim_index *index, const knn_rows *rows);

/* At least what knn_npsim_search_init() allocates, for any index of `rows` rows on the grid. */
size_t knn_npsim_search_bytes(const knn_grid *grid, size_t rows);

/* Offers `nearest`, which is empty, every row that belongs in it. `group` is the point's, and
 * counts only under a group rule. */
bool knn_npsim_search_run(knn_context *ctx, int worker, knn_npsim_search *search, uint32_t group,
                          knn_nearest *nearest);

void knn_npsim_search_free(knn_npsim_search *search);

#endif
