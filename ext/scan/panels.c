#include "scan/panels.h"

#include "base/memory.h"

#define HELD_BYTES ((size_t)256 << 10)
#define MOST_PANELS ((size_t)8)

size_t knn_panels_best_rows(size_t stride) {
  return knn_min(knn_divide_up(HELD_BYTES, stride * KNN_PANEL_ROWS), MOST_PANELS) * KNN_PANEL_ROWS;
}

KNN_INLINE void pack_row(size_t group_bytes, const int8_t *codes, size_t stride, uint64_t bias,
                         uint8_t *out) {
  const uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
  for (size_t byte = 0; byte < stride; byte += group_bytes, out += KNN_LINE) {
    uint64_t group = 0;
    memcpy(&group, codes + byte, group_bytes);
    /* Bytewise addition: no carry leaves its byte. */
    group = ((group & low_bits) + (bias & low_bits)) ^ ((group ^ bias) & ~low_bits);
    memcpy(out, &group, group_bytes);
  }
}

bool knn_panels_pack(knn_context *ctx, knn_panels *panels, const knn_coder *coder,
                     const knn_codes *codes, knn_span rows) {
  size_t stride = codes->stride;
  size_t group_bytes = knn_group_bytes(coder->form);
  size_t strip_rows = KNN_LINE / group_bytes;
  size_t strip_bytes = knn_strip_bytes(stride, group_bytes);
  panels->count = knn_divide_up(rows.count, KNN_PANEL_ROWS);
  panels->panel_bytes = KNN_PANEL_ROWS / strip_rows * strip_bytes;
  if (!knn_reserve(ctx, &panels->bytes, &panels->bytes_capacity,
                   panels->count * panels->panel_bytes, 1) ||
      !knn_reserve(ctx, &panels->terms, &panels->terms_capacity, panels->count,
                   sizeof *panels->terms) ||
      !knn_reserve(ctx, &panels->gathered, &panels->gathered_capacity,
                   KNN_TILE_ROWS * stride + KNN_LINE, 1))
    return false;
  memset(panels->bytes, 0, panels->count * panels->panel_bytes);
  memset(panels->terms, 0, panels->count * sizeof *panels->terms);

  uint64_t bias = coder->kernel->held_bias * (uint64_t)0x0101010101010101;
  for (size_t i = 0; i < rows.count; i++) {
    size_t row = knn_span_row(rows, i);
    uint8_t *out = panels->bytes + i / strip_rows * strip_bytes + i % strip_rows * group_bytes;
    if (group_bytes == 4)
      pack_row(4, knn_codes_row(codes, row), stride, bias, out);
    else
      pack_row(8, knn_codes_row(codes, row), stride, 0, out);
    const knn_terms *terms = knn_codes_terms(codes, row);
    knn_panel_terms *panel = &panels->terms[i / KNN_PANEL_ROWS];
    panel->scale[i % KNN_PANEL_ROWS] = terms->scale;
    panel->norm[i % KNN_PANEL_ROWS] = terms->norm;
    panel->error[i % KNN_PANEL_ROWS] = terms->error;
  }
  return true;
}

size_t knn_panels_stream(knn_panels *panels, const knn_codes *codes, knn_span rows, size_t offset,
                         knn_tile *tile) {
  size_t count = knn_min(KNN_TILE_ROWS, rows.count - offset);
  size_t stride = tile->stride = codes->stride;
  if (!rows.order) {
    tile->codes = knn_codes_row(codes, rows.first + offset);
    tile->terms = knn_codes_terms(codes, rows.first + offset);
    return count;
  }
  for (size_t i = 0; i < count; i++) {
    size_t row = knn_span_row(rows, offset + i);
    memcpy(panels->gathered + i * stride, knn_codes_row(codes, row), stride);
    panels->gathered_terms[i] = *knn_codes_terms(codes, row);
    if (offset + i + KNN_TILE_ROWS >= rows.count) continue;
    size_t coming = knn_span_row(rows, offset + i + KNN_TILE_ROWS);
    knn_prefetch(knn_codes_row(codes, coming), stride);
    __builtin_prefetch(knn_codes_terms(codes, coming));
  }
  tile->codes = panels->gathered;
  tile->terms = panels->gathered_terms;
  return count;
}

void knn_panels_free(knn_panels *panels) {
  knn_free(panels->bytes);
  knn_free(panels->terms);
  knn_free(panels->gathered);
  *panels = (knn_panels){0};
}
