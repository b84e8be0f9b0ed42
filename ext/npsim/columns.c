#include "npsim/columns.h"

#include "base/memory.h"

#define ROWS_AHEAD 16

KNN_INLINE void read_as(knn_type type, knn_rows rows, size_t first, size_t count, double *values,
                        size_t pitch) {
  for (size_t row = 0; row < rows.count; row++) {
    const uint8_t *ahead = knn_row(&rows, knn_min(row + ROWS_AHEAD, rows.count - 1));
    __builtin_prefetch(ahead + first * knn_type_bits(type) / 8);
    __builtin_prefetch(ahead + (first + count - 1) * knn_type_bits(type) / 8);
    const void *vector = knn_row(&rows, row);
    for (size_t c = 0; c < count; c++)
      values[c * pitch + row] = knn_element(type, vector, first + c);
  }
}

void knn_columns_read(const knn_rows *rows, size_t first, size_t count, double *values,
                      size_t pitch) {
  if (rows->shape.type == KNN_F32)
    read_as(KNN_F32, *rows, first, count, values, pitch);
  else
    read_as(rows->shape.type, *rows, first, count, values, pitch);
}
