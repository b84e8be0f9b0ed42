/* Reading a source once, row by row, keeping nothing. */
#ifndef KNN_SQLITE_READER_H
#define KNN_SQLITE_READER_H

#include "sqlite/source.h"

/* Valid only during the visit. */
typedef struct knn_source_row {
  knn_value id;       /* not NULL; whether it repeats is the visitor's to check */
  knn_value group;    /* NULL without `group_by` */
  const void *vector; /* checked; NULL if the row takes no part */
  knn_shape shape;    /* the same for every row that has a vector */
} knn_source_row;

/* Returns false to stop, after recording an error if there is one. */
typedef bool knn_row_visitor(knn_job *job, void *state, const knn_source_row *row);

/* Visits every row in order, with its vector as `type`: the source's own, or a wider one. A row
 * takes no part if its vector is NULL or empty, or zero under cosine, or if its group is NULL.
 * Leaves the dimensions that it found in the source's shape. Returns knn_ok(). */
bool knn_source_read(knn_job *job, knn_source *source, const knn_settings *settings, knn_type type,
                     knn_row_visitor *visit, void *state);

#endif
