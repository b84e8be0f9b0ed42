/* A block of held rows packed for the kernels, and the tiles that stream past it. */
#ifndef KNN_SCAN_PANELS_H
#define KNN_SCAN_PANELS_H

#include "base/memory.h"
#include "base/sort.h"
#include "scan/codes.h"

#define KNN_MOST_HELD ((size_t)1024)

/* All zero is empty. */
typedef struct knn_panels {
  size_t rows, count, panel_bytes;
  uint8_t *bytes;
  knn_panel_terms *terms; /* their reaches are the caller's to set */
  size_t bytes_capacity, terms_capacity;
} knn_panels;

/* How many rows to hold at once so that their panels stay in cache. */
size_t knn_panels_best_rows(size_t stride);

bool knn_panels_pack(knn_context *ctx, knn_panels *panels, const knn_coder *coder,
                     const knn_codes *codes, knn_span rows);

/* The tile's codes have the same stride as the held rows'. */
static inline void knn_panels_score(const knn_panels *panels, const knn_coder *coder, size_t panel,
                                    knn_tile *tile) {
  tile->columns = knn_min(panels->rows - panel * KNN_PANEL_ROWS, KNN_PANEL_ROWS);
  coder->kernel->score[coder->form](tile, panels->bytes + panel * panels->panel_bytes);
}

void knn_panels_free(knn_panels *panels);

/* Where streamed rows are copied when they do not lie side by side. All zero is empty. */
typedef struct knn_gathered {
  int8_t *codes;
  size_t capacity;
  knn_terms terms[KNN_TILE_ROWS];
} knn_gathered;

bool knn_gathered_reserve(knn_context *ctx, knn_gathered *gathered, const knn_codes *codes);

/* Points the tile at the span's rows from `offset`, as many as it takes, and returns their count.
 */
size_t knn_tile_load(knn_tile *tile, knn_gathered *gathered, const knn_codes *codes, knn_span rows,
                     size_t offset);

void knn_gathered_free(knn_gathered *gathered);

#endif
