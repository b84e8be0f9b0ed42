#include "base/vector.h"

#include <math.h>

const char *const knn_type_names[KNN_TYPE_COUNT] = {"f32", "f64", "f16", "bf16", "i8", "u8", "bit"};

#define F16_EXPONENT 0x7c00

static uint16_t half_bits(const void *vector, size_t i) {
  uint16_t half;
  memcpy(&half, (const uint8_t *)vector + 2 * i, 2);
  return half;
}

double knn_element_unchecked(knn_type type, const void *vector, size_t i) {
  double value = knn_element(type, vector, i);
  if (type != KNN_F16 || (half_bits(vector, i) & F16_EXPONENT) != F16_EXPONENT) return value;
  return half_bits(vector, i) & 0x3ff ? NAN : copysign(INFINITY, value);
}

/* Rounds once, from the double: going through a float would round twice. */
static bool store_half(uint8_t *bytes, double value, int fraction_bits, int bias) {
  if (!isfinite(value)) return false;
  int exponent = fabs(value) < ldexp(1, 1 - bias) ? 1 - bias : ilogb(value);
  if (exponent > bias) return false;
  int steps = (int)nearbyint(ldexp(fabs(value), fraction_bits - exponent));
  int magnitude = ((exponent + bias - 1) << fraction_bits) + steps;
  if (magnitude >> fraction_bits > 2 * bias) return false;
  uint16_t half = (uint16_t)(magnitude | (signbit(value) ? 0x8000 : 0));
  memcpy(bytes, &half, 2);
  return true;
}

static bool is_whole_within(double value, int low, int high) {
  return value >= low && value <= high && value == (int)value;
}

bool knn_element_store(knn_type type, void *vector, size_t i, double value) {
  uint8_t *bytes = vector;
  switch (type) {
  case KNN_F32: {
    float single = (float)value;
    memcpy(bytes + 4 * i, &single, 4);
    return isfinite(single);
  }
  case KNN_F64: memcpy(bytes + 8 * i, &value, 8); return isfinite(value);
  case KNN_F16: return store_half(bytes + 2 * i, value, 10, 15);
  case KNN_BF16: return store_half(bytes + 2 * i, value, 7, 127);
  case KNN_I8:
  case KNN_U8:
    if (!(type == KNN_I8 ? is_whole_within(value, -128, 127) : is_whole_within(value, 0, 255)))
      return false;
    bytes[i] = (uint8_t)(int)value;
    return true;
  default:
    if (!is_whole_within(value, 0, 1)) return false;
    bytes[i / 8] = (uint8_t)((bytes[i / 8] & ~(1U << i % 8)) | (unsigned)value << i % 8);
    return true;
  }
}

/* The quick part of the check. Floats order as their bits do, and so do their top 16 bits, which
 * even the baseline instruction sets add eight at a time: the sum carries from `limit` up. */
static bool top_bits_below(const void *vector, size_t bytes, size_t width, int16_t limit) {
  typedef uint16_t halves __attribute__((vector_size(16)));
  halves mask = {0};
  for (size_t i = width / 2 - 1; i < 8; i += width / 2) mask[i] = INT16_MAX;
  halves over = {0};
  halves chunk;
  size_t done = 0;
#pragma GCC unroll 8
  for (; done + sizeof chunk <= bytes; done += sizeof chunk) {
    memcpy(&chunk, (const uint8_t *)vector + done, sizeof chunk);
    over |= (chunk & mask) + (uint16_t)(0x8000 - limit);
  }
  for (; done < bytes; done += width)
    if ((half_bits(vector, (done + width) / 2 - 1) & INT16_MAX) >= limit) return false;
  over >>= 15;
  uint64_t words[2];
  memcpy(words, &over, sizeof over);
  return !(words[0] | words[1]);
}

bool knn_vector_check(knn_shape shape, const void *vector, size_t *culprit) {
  /* The top bits of 2^59, which is under the largest magnitude; for f16, those of infinity. */
  static const int16_t limits[KNN_TYPE_COUNT] = {
      [KNN_F32] = 0x5d00, [KNN_F64] = 0x43a0, [KNN_F16] = F16_EXPONENT, [KNN_BF16] = 0x5d00};
  int16_t limit = limits[shape.type];
  size_t width = knn_type_bits(shape.type) / 8;
  if (!limit || top_bits_below(vector, knn_shape_bytes(shape), width, limit)) return true;
  for (*culprit = 0; *culprit < shape.dimensions; ++*culprit)
    if (!(fabs(knn_element_unchecked(shape.type, vector, *culprit)) <= KNN_MAX_MAGNITUDE))
      return false;
  return true;
}

bool knn_vector_is_zero(knn_shape shape, const void *vector) {
  for (size_t i = 0; i < shape.dimensions; i++)
    if (knn_element(shape.type, vector, i) != 0) return false;
  return true;
}

KNN_INLINE uint32_t float_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* Adding 2^23 leaves a whole number in a float's lowest bits, in a loop that vectorises. */
bool knn_floats_to_bytes(const void *restrict floats, size_t count, uint8_t *restrict bytes) {
  uint32_t lost = 0;
  for (size_t i = 0; i < count; i++) {
    float value = (float)knn_element(KNN_F32, floats, i);
    uint32_t bits = float_bits(value + 0x1p23F);
    bytes[i] = (uint8_t)bits;
    lost |= float_bits(value) ^ float_bits((float)(int32_t)(bits & UINT8_MAX));
  }
  return !lost;
}

void knn_bytes_to_floats(const uint8_t *restrict bytes, size_t count, float *restrict floats) {
  for (size_t i = 0; i < count; i++) floats[i] = bytes[i];
}
