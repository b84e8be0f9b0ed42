/* The numbers that vector files hold, and their conversion to a stored element type. */
#ifndef KNN_FORMAT_NUMBER_H
#define KNN_FORMAT_NUMBER_H

#include "base/context.h"
#include "base/vector.h"

/* `kind` is NumPy's letter: 'b' boolean, 'i' signed, 'u' unsigned or 'f' floating point. */
typedef struct knn_number {
  char kind;
  size_t size;
  bool big_endian;
} knn_number;

bool knn_number_is_readable(knn_number number);

/* The vector that `count` numbers make. As bits, bytes are taken to hold eight each. */
knn_shape knn_numbers_shape(knn_number number, size_t count, knn_type type);

/* Whether such numbers already are a vector of `type`, byte for byte. */
bool knn_numbers_match(knn_number number, knn_type type);

/* Fills `vector`, which has room for that shape. `id` names the row in errors. */
bool knn_numbers_convert(knn_context *ctx, knn_number number, const uint8_t *from, size_t count,
                         knn_type type, void *vector, uint64_t id);

/* Refuses a vector that no search would accept. */
bool knn_numbers_check(knn_context *ctx, knn_shape shape, const void *vector, uint64_t id);

#endif
