/* Stored vectors: their element types, and tables of them in memory.
 *
 * Vectors are little-endian and may sit at any address. Element i of a bit vector is bit i % 8,
 * counting from the least significant, of byte i / 8. */
#ifndef KNN_BASE_VECTOR_H
#define KNN_BASE_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "knnjoin needs a little-endian CPU"
#endif

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "knnjoin needs IEEE arithmetic: build it without -ffast-math and -Ofast"
#endif

#define KNN_INLINE static inline __attribute__((always_inline))

#define KNN_MAX_DIMENSIONS 65536
#define KNN_MAX_MAGNITUDE 1e18

/* Rows are known by their position in their source, counting only those that take part. */
#define KNN_NO_ROW UINT32_MAX
#define KNN_MAX_ROWS ((uint32_t)INT32_MAX)

typedef enum knn_type {
  KNN_F32,
  KNN_F64,
  KNN_F16,
  KNN_BF16,
  KNN_I8,
  KNN_U8,
  KNN_BIT,
  KNN_TYPE_COUNT
} knn_type;

extern const char *const knn_type_names[KNN_TYPE_COUNT];

typedef struct knn_shape {
  knn_type type;
  size_t dimensions;
} knn_shape;

KNN_INLINE size_t knn_type_bits(knn_type type) {
  static const uint8_t bits[KNN_TYPE_COUNT] = {32, 64, 16, 16, 8, 8, 1};
  return bits[type];
}

static inline size_t knn_shape_bytes(knn_shape shape) {
  return (shape.dimensions * knn_type_bits(shape.type) + 7) / 8;
}

typedef struct knn_rows {
  knn_shape shape;
  size_t count;
  const uint8_t *vectors;
  const uint32_t *groups; /* each row's group number, or NULL without `group_by` */
} knn_rows;

static inline const void *knn_row(const knn_rows *rows, size_t position) {
  return rows->vectors + position * knn_shape_bytes(rows->shape);
}

/* Up to `count` rows from `first`. */
static inline knn_rows knn_rows_slice(const knn_rows *rows, size_t first, size_t count) {
  size_t left = rows->count - first;
  return (knn_rows){rows->shape, count < left ? count : left, knn_row(rows, first),
                    rows->groups ? rows->groups + first : NULL};
}

KNN_INLINE float knn_float_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Without a branch or a subnormal float, so that loops over it vectorise and stay fast. Infinity
 * and NaN come out finite: knn_vector_check() has refused them by then. */
KNN_INLINE float knn_f16_value(uint32_t bits) {
  uint32_t subnormal = (bits & 0x7c00) == 0;
  uint32_t sign = (bits & 0x8000) << 16;
  float shifted = knn_float_from_bits(sign | (((bits & 0x7fff) << 13) + ((112 + subnormal) << 23)));
  return shifted - knn_float_from_bits(sign | (-subnormal & (113U << 23)));
}

/* Element i of a checked vector. Give a constant `type` in a hot loop. */
KNN_INLINE double knn_element(knn_type type, const void *vector, size_t i) {
  const uint8_t *bytes = vector;
  float single;
  double wide;
  uint16_t half;
  switch (type) {
  case KNN_F32: memcpy(&single, bytes + 4 * i, 4); return single;
  case KNN_F64: memcpy(&wide, bytes + 8 * i, 8); return wide;
  case KNN_F16: memcpy(&half, bytes + 2 * i, 2); return knn_f16_value(half);
  case KNN_BF16: memcpy(&half, bytes + 2 * i, 2); return knn_float_from_bits((uint32_t)half << 16);
  case KNN_I8: return (int8_t)bytes[i];
  case KNN_U8: return bytes[i];
  default: return bytes[i / 8] >> (i % 8) & 1;
  }
}

/* Element i of any vector, infinities and NaN included. */
double knn_element_unchecked(knn_type type, const void *vector, size_t i);

/* Stores `value` as element i, rounded to the nearest (ties to even) for the float types. Returns
 * false if the type cannot hold it: out of range, or not whole for an integer type. */
bool knn_element_store(knn_type type, void *vector, size_t i, double value);

/* Whether every element is finite and within KNN_MAX_MAGNITUDE; if not, sets `*culprit`. */
bool knn_vector_check(knn_shape shape, const void *vector, size_t *culprit);

bool knn_vector_is_zero(knn_shape shape, const void *vector);

/* Stores f32 elements as u8. Returns whether converting back would give the same bits. */
bool knn_floats_to_bytes(const void *floats, size_t count, uint8_t *bytes);
void knn_bytes_to_floats(const uint8_t *bytes, size_t count, float *floats);

#endif
