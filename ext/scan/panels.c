#include "scan/panels.h"

#include <math.h>

#define HELD_BYTES ((size_t)256 << 10)

#define ROWS_AHEAD ((size_t)16)

size_t knn_panels_best_rows(size_t stride) {
  return knn_min(knn_round_up(HELD_BYTES / stride, KNN_PANEL_ROWS), KNN_MOST_HELD);
}

KNN_INLINE void fetch_row(const knn_codes *codes, knn_span rows, size_t i) {
  if (i >= rows.count) return;
  knn_prefetch(knn_codes_row(codes, knn_span_row(rows, i)), codes->stride);
  __builtin_prefetch(knn_codes_terms(codes, knn_span_row(rows, i)));
}

KNN_INLINE void spread_groups(size_t group_bytes, const int8_t *codes, size_t stride,
                              uint8_t *out) {
  for (size_t byte = 0; byte < stride; byte += group_bytes, out += KNN_LINE)
    memcpy(out, codes + byte, group_bytes);
}

bool knn_panels_pack(knn_context *ctx, knn_panels *panels, const knn_coder *coder,
                     const knn_codes *codes, knn_span rows) {
  size_t stride = codes->stride;
  size_t group_bytes = knn_group_bytes(coder->form);
  size_t strip_rows = KNN_LINE / group_bytes;
  size_t strip_bytes = knn_strip_bytes(stride, group_bytes);
  panels->rows = rows.count;
  panels->count = knn_divide_up(rows.count, KNN_PANEL_ROWS);
  panels->panel_bytes = KNN_PANEL_ROWS / strip_rows * strip_bytes;
  if (!knn_reserve(ctx, &panels->bytes, &panels->bytes_capacity,
                   panels->count * panels->panel_bytes, 1) ||
      !knn_reserve(ctx, &panels->terms, &panels->terms_capacity, panels->count,
                   sizeof *panels->terms))
    return false;
  memset(panels->bytes, 0, panels->count * panels->panel_bytes);
  memset(panels->terms, 0, panels->count * sizeof *panels->terms);

  uint8_t bias = coder->kernel->held_bias;
  for (size_t first = 0; first < rows.count; first += strip_rows) {
    uint8_t *strip = panels->bytes + first / strip_rows * strip_bytes;
    for (size_t i = first; i < knn_min(first + strip_rows, rows.count); i++) {
      fetch_row(codes, rows, i + ROWS_AHEAD);
      size_t row = knn_span_row(rows, i);
      if (group_bytes == 4)
        spread_groups(4, knn_codes_row(codes, row), stride, strip + (i - first) * 4);
      else
        spread_groups(8, knn_codes_row(codes, row), stride, strip + (i - first) * 8);
      const knn_terms *terms = knn_codes_terms(codes, row);
      knn_panel_terms *panel = &panels->terms[i / KNN_PANEL_ROWS];
      panel->scale[i % KNN_PANEL_ROWS] = terms->scale;
      panel->norm[i % KNN_PANEL_ROWS] = terms->norm;
      panel->error[i % KNN_PANEL_ROWS] = terms->error;
    }
    if (group_bytes == 4)
      for (size_t byte = 0; byte < stride * strip_rows; byte++) strip[byte] += bias;
  }
  /* No row is near the padding, so it passes no Euclidean test. */
  for (size_t i = rows.count; i % KNN_PANEL_ROWS && coder->form == KNN_FORM_EUCLIDEAN; i++)
    panels->terms[i / KNN_PANEL_ROWS].norm[i % KNN_PANEL_ROWS] = INFINITY;
  return true;
}

void knn_panels_free(knn_panels *panels) {
  knn_free(panels->bytes);
  knn_free(panels->terms);
  *panels = (knn_panels){0};
}

bool knn_gathered_reserve(knn_context *ctx, knn_gathered *gathered, const knn_codes *codes) {
  return knn_reserve(ctx, &gathered->codes, &gathered->capacity,
                     KNN_TILE_ROWS * codes->stride + KNN_LINE, 1);
}

size_t knn_tile_load(knn_tile *tile, knn_gathered *gathered, const knn_codes *codes, knn_span rows,
                     size_t offset) {
  size_t count = knn_min(KNN_TILE_ROWS, rows.count - offset);
  size_t stride = tile->stride = codes->stride;
  if (!rows.order) {
    tile->codes = knn_codes_row(codes, rows.first + offset);
    tile->terms = knn_codes_terms(codes, rows.first + offset);
    return count;
  }
  for (size_t i = 0; i < count; i++) {
    size_t row = knn_span_row(rows, offset + i);
    memcpy(gathered->codes + i * stride, knn_codes_row(codes, row), stride);
    gathered->terms[i] = *knn_codes_terms(codes, row);
    fetch_row(codes, rows, offset + i + KNN_TILE_ROWS);
  }
  tile->codes = gathered->codes;
  tile->terms = gathered->terms;
  return count;
}

void knn_gathered_free(knn_gathered *gathered) {
  knn_free(gathered->codes);
}
