/* A search's `point` argument: whether it is a vector or an id, and which vector. */
#ifndef KNN_SQLITE_POINT_H
#define KNN_SQLITE_POINT_H

#include "join/searcher.h"
#include "sqlite/options.h"
#include "sqlite/vector_value.h"

/* Starts all zero, and may be set many times. */
typedef struct knn_point {
  knn_value value;
  bool is_id;
  knn_query query; /* with no vector if the point has no neighbours */
  uint32_t row;    /* the position in S of the row that it names, or KNN_NO_ROW */
  knn_decoder decoder;
  uint8_t *copy;
  size_t copy_capacity;
} knn_point;

/* Reads `argument` against an S of that shape and first id; either may be empty. If it is an id,
 * finding its row is left to the caller. */
bool knn_point_read(knn_job *job, knn_point *point, sqlite3_value *argument,
                    const knn_settings *settings, knn_shape shape, const knn_value *first_id);

/* Makes the point's vector one of S's shape that the caller is to write. */
void *knn_point_room(knn_job *job, knn_point *point, knn_shape shape);

/* Whether it was taken for a vector only for being a BLOB. */
bool knn_point_is_guess(const knn_point *point, const knn_settings *settings);

/* Records that it could be either. Returns false. */
bool knn_point_refuse_guess(knn_job *job, const knn_point *point);

void knn_point_free(knn_point *point);

#endif
