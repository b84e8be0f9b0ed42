#include "npsim/finder.h"

#include "base/memory.h"
#include "npsim/search.h"

struct knn_npsim_finder {
  knn_rows rows;
  knn_grid *grid;
  knn_npsim_index index;
  knn_npsim_search search;
};

knn_npsim_finder *knn_npsim_finder_open(knn_context *ctx, const knn_options *options,
                                        const knn_rows *s, size_t memory) {
  const knn_kernel *kernel = knn_kernel_pick(ctx, options->kernel, 0);
  knn_npsim_finder *finder = kernel ? knn_alloc(ctx, 1, sizeof *finder) : NULL;
  if (!finder) return NULL;
  finder->rows = *s;
  finder->grid = knn_grid_build(ctx, options, s, memory);
  if (finder->grid &&
      knn_npsim_index_build(ctx, &finder->index, kernel, finder->grid, s,
                            knn_left(memory, knn_npsim_finder_bytes(finder))) &&
      knn_npsim_search_init(ctx, &finder->search, kernel, &finder->index, &finder->rows))
    return finder;
  knn_npsim_finder_close(finder);
  return NULL;
}

bool knn_npsim_finder_run(knn_context *ctx, knn_npsim_finder *finder, const knn_kernel *kernel,
                          knn_type type, const void *vector, uint32_t group, knn_nearest *nearest) {
  finder->search.point.kernel = kernel;
  knn_npsim_point_place(&finder->search.point, type, vector);
  return knn_npsim_search_run(ctx, 0, &finder->search, group, nearest);
}

double knn_npsim_finder_similarity(const knn_npsim_finder *finder, size_t position) {
  return knn_npsim_similarity(&finder->search.point, knn_row(&finder->rows, position));
}

size_t knn_npsim_finder_bytes(const knn_npsim_finder *finder) {
  return knn_grid_bytes(finder->grid) + knn_npsim_index_bytes(&finder->index) +
         knn_npsim_search_bytes(finder->grid, finder->rows.count);
}

void knn_npsim_finder_close(knn_npsim_finder *finder) {
  if (!finder) return;
  knn_npsim_search_free(&finder->search);
  knn_npsim_index_free(&finder->index);
  knn_grid_close(finder->grid);
  knn_free(finder);
}
