#include "scan/ranker.h"

#include <math.h>

#include "base/memory.h"

bool knn_targets_set(knn_context *ctx, knn_targets *targets, const knn_coder *coder,
                     const knn_codes *codes, knn_span rows, bool scores_alone) {
  size_t padded = targets->padded = knn_round_up(rows.count, KNN_PANEL_ROWS);
  if (!knn_reserve(ctx, &targets->weights, &targets->weights_capacity, padded, sizeof(float)) ||
      !knn_reserve(ctx, &targets->offsets, &targets->offsets_capacity, padded, sizeof(float)) ||
      !knn_panels_pack(ctx, &targets->panels, coder, codes, rows))
    return false;
  for (size_t i = 0; i < padded; i++) {
    const knn_panel_terms *terms = &targets->panels.terms[i / KNN_PANEL_ROWS];
    targets->weights[i] =
        (coder->form < KNN_FORM_ABSOLUTE ? -2.0F : 1.0F) * terms->scale[i % KNN_PANEL_ROWS];
    targets->offsets[i] = scores_alone ? 0 : terms->norm[i % KNN_PANEL_ROWS];
    if (i >= rows.count) targets->offsets[i] = INFINITY;
  }
  return true;
}

void knn_targets_free(knn_targets *targets) {
  knn_panels_free(&targets->panels);
  knn_free(targets->weights);
  knn_free(targets->offsets);
  *targets = (knn_targets){0};
}

void knn_rank(knn_context *ctx, int worker, knn_ranker *ranker, const knn_coder *coder,
              const knn_targets *targets, const knn_codes *codes, knn_span rows,
              knn_key_reader *reader, void *job) {
  const knn_kernel *kernel = coder->kernel;
  /* An odd number of lines keeps a tile's rows of keys out of each other's cache sets. */
  size_t stride = targets->padded + KNN_LINE / sizeof(float);
  if (!knn_reserve(ctx, &ranker->keys, &ranker->keys_capacity, KNN_TILE_ROWS * stride,
                   sizeof(float)) ||
      !knn_reserve(ctx, &ranker->numbers, &ranker->numbers_capacity, stride, sizeof(uint32_t)) ||
      !knn_gathered_reserve(ctx, &ranker->gathered, codes))
    return;
  if (kernel->enter) kernel->enter();
  for (size_t offset = 0; offset < rows.count && knn_poll(ctx, worker); offset += KNN_TILE_ROWS) {
    size_t count = knn_tile_load(&ranker->tile, &ranker->gathered, codes, rows, offset);
    for (size_t first = 0; first < targets->padded; first += KNN_PANEL_ROWS) {
      knn_panels_score(&targets->panels, coder, first / KNN_PANEL_ROWS, &ranker->tile);
      kernel->weigh(&ranker->tile, targets->weights + first, targets->offsets + first, stride,
                    ranker->keys + first);
    }
    for (size_t i = 0; i < count; i++)
      reader(job, offset + i, ranker->keys + i * stride, ranker->numbers);
  }
  if (kernel->leave) kernel->leave();
}

void knn_ranker_free(knn_ranker *ranker) {
  knn_gathered_free(&ranker->gathered);
  knn_free(ranker->keys);
  knn_free(ranker->numbers);
}
