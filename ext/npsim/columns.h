/* Reading rows column by column. */
#ifndef KNN_NPSIM_COLUMNS_H
#define KNN_NPSIM_COLUMNS_H

#include "base/vector.h"

/* Reads `count` columns from `first`, of every row: column c goes to values[c * pitch] onward. */
void knn_columns_read(const knn_rows *rows, size_t first, size_t count, double *values,
                      size_t pitch);

/* A pitch for columns of `rows` values that keeps them out of each other's cache sets. */
static inline size_t knn_columns_pitch(size_t rows) {
  return (rows | 15) + 9;
}

#endif
