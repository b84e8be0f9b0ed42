#include "format/number.h"

#include <inttypes.h>
#include <math.h>

bool knn_number_is_readable(knn_number number) {
  size_t size = number.size;
  switch (number.kind) {
  case 'b': return size == 1;
  case 'i':
  case 'u': return size == 1 || size == 2 || size == 4 || size == 8;
  case 'f': return size == 2 || size == 4 || size == 8 || size == sizeof(long double);
  default: return false;
  }
}

static bool is_byte(knn_number number) {
  return number.size == 1 && number.kind != 'b';
}

knn_shape knn_numbers_shape(knn_number number, size_t count, knn_type type) {
  return (knn_shape){type, type == KNN_BIT && is_byte(number) ? 8 * count : count};
}

bool knn_numbers_match(knn_number number, knn_type type) {
  static const char kinds[KNN_TYPE_COUNT] = {
      [KNN_F32] = 'f', [KNN_F64] = 'f', [KNN_F16] = 'f', [KNN_I8] = 'i', [KNN_U8] = 'u'};
  if (type == KNN_BIT) return is_byte(number);
  return number.kind == kinds[type] && 8 * number.size == knn_type_bits(type) &&
         (number.size == 1 || !number.big_endian);
}

static double number_value(knn_number number, const uint8_t *from) {
  /* Like NumPy, we take a long double to be this machine's: the file does not say whose it is. */
  union {
    uint8_t bytes[sizeof(long double)];
    uint64_t bits;
    long double extended;
  } value = {{0}};
  if (number.big_endian)
    for (size_t i = 0; i < number.size; i++) value.bytes[i] = from[number.size - 1 - i];
  else
    memcpy(value.bytes, from, number.size);

  if (number.kind == 'b') return value.bits != 0;
  if (number.kind == 'u') return (double)value.bits;
  if (number.kind == 'i') {
    switch (number.size) {
    case 1: return (int8_t)value.bits;
    case 2: return (int16_t)value.bits;
    case 4: return (int32_t)value.bits;
    default: return (double)(int64_t)value.bits;
    }
  }
  switch (number.size) {
  case 2: return knn_element_unchecked(KNN_F16, value.bytes, 0);
  case 4: return knn_element(KNN_F32, value.bytes, 0);
  case 8: return knn_element(KNN_F64, value.bytes, 0);
  default: return (double)value.extended;
  }
}

static bool refuse(knn_context *ctx, uint64_t id, size_t i, double value, knn_type type) {
  if (isnan(value) || isinf(value))
    return knn_fail(ctx, KNN_INVALID, "id %" PRIu64 " has %s at index %d", id,
                    isnan(value) ? "NaN" : "infinity", (int)i);
  if (fabs(value) > KNN_MAX_MAGNITUDE)
    return knn_fail(ctx, KNN_INVALID, "id %" PRIu64 " has a magnitude over 1e18 at index %d", id,
                    (int)i);
  return knn_fail(ctx, KNN_INVALID,
                  "id %" PRIu64 " has %.17g at index %d, which %s cannot hold; type=f64 can", id,
                  value, (int)i, knn_type_names[type]);
}

/* Loops that vectorise, for the common ways to f32. False leaves the row to the general loop. */
static bool convert_quickly(knn_number number, const uint8_t *from, size_t count, float *to) {
  if (number.big_endian) return false;
  if (number.kind == 'u' && number.size == 1)
    for (size_t i = 0; i < count; i++) to[i] = from[i];
  else if (number.kind == 'i' && number.size == 1)
    for (size_t i = 0; i < count; i++) to[i] = (int8_t)from[i];
  else if (number.kind == 'f' && number.size == 8)
    for (size_t i = 0; i < count; i++) to[i] = (float)knn_element(KNN_F64, from, i);
  else if (number.kind == 'f' && number.size == 2 &&
           knn_vector_check((knn_shape){KNN_F16, count}, from, &(size_t){0}))
    for (size_t i = 0; i < count; i++) to[i] = (float)knn_element(KNN_F16, from, i);
  else
    return false;
  return knn_vector_check((knn_shape){KNN_F32, count}, to, &(size_t){0});
}

bool knn_numbers_convert(knn_context *ctx, knn_number number, const uint8_t *from, size_t count,
                         knn_type type, void *vector, uint64_t id) {
  if (type == KNN_F32 && convert_quickly(number, from, count, vector)) return true;
  for (size_t i = 0; i < count; i++) {
    double value = number_value(number, from + i * number.size);
    /* Large integers are often ids, as in .ivecs, and the default type must not round them. */
    bool spoiled = type == KNN_F32 && number.kind != 'f' && (float)value != value;
    if (spoiled || !knn_element_store(type, vector, i, value))
      return refuse(ctx, id, i, value, type);
  }
  return knn_numbers_check(ctx, (knn_shape){type, count}, vector, id);
}

bool knn_numbers_check(knn_context *ctx, knn_shape shape, const void *vector, uint64_t id) {
  size_t i;
  return knn_vector_check(shape, vector, &i) ||
         refuse(ctx, id, i, knn_element_unchecked(shape.type, vector, i), shape.type);
}
