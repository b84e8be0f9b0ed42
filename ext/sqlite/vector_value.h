/* From a SQL value, a BLOB or a JSON array, to a checked vector. */
#ifndef KNN_SQLITE_VECTOR_VALUE_H
#define KNN_SQLITE_VECTOR_VALUE_H

#include "sqlite/value.h"

/* Reads vectors of one shape. Starts all zero but for `shape`. */
typedef struct knn_decoder {
  /* With 0 dimensions, the first vector sets them. Bits count in whole bytes from then on. */
  knn_shape shape;
  uint8_t *parsed, *converted;
  size_t parsed_capacity, converted_capacity;
  char fault[200];
} knn_decoder;

/* Sets `*vector`, valid until the next call and no longer than `value`; to NULL if the value is
 * NULL or empty. If it is a bad vector, returns false with no error but a `fault`, for the caller
 * to report along with whose it is. */
bool knn_decode(knn_job *job, knn_decoder *decoder, const knn_value *value, const void **vector);

/* The same for an argument, whose fault is reported as that of `what`. */
bool knn_decode_argument(knn_job *job, knn_decoder *decoder, sqlite3_value *argument,
                         const char *what, const void **vector);

/* Replaces a decoded `*vector` with a copy in another type, failing as knn_decode() does. */
bool knn_decoder_convert(knn_job *job, knn_decoder *decoder, knn_type type, const void **vector);

void knn_decoder_free(knn_decoder *decoder);

/* Whether sqlite-vec has tagged the value with an element type, and which. */
bool knn_tagged_type(sqlite3_value *value, knn_type *type);

#endif
