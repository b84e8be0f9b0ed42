// Element types, to and from double.
#include "kit.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

const char *const kit_type_names[] = {"f32", "f64", "f16", "bf16", "i8", "u8", "bit", NULL};
static const size_t element_bits[KIT_TYPES] = {32, 64, 16, 16, 8, 8, 1};

size_t kit_dimensions(kit_type type, size_t bytes) {
  return bytes * 8 / element_bits[type];
}

// Both 16-bit floats are a sign, an exponent, and `fraction` bits.
static double from_half(unsigned bits, int fraction) {
  int bias = (1 << (14 - fraction)) - 1;
  int exponent = (int)(bits & 0x7fff) >> fraction;
  double significand = (bits & ((1U << fraction) - 1)) + (exponent ? 1U << fraction : 0);
  return ldexp(bits & 0x8000 ? -significand : significand,
               (exponent ? exponent : 1) - bias - fraction);
}

static uint16_t to_half(double value, int fraction) {
  int bias = (1 << (14 - fraction)) - 1;
  int infinity = (2 * bias + 1) << fraction;
  if (isnan(value)) return 0x7fff;
  int bits = infinity;
  if (isfinite(value)) {
    int exponent = fabs(value) < ldexp(1, 1 - bias) ? 1 - bias : ilogb(value);
    bits = ((exponent + bias - 1) << fraction) + (int)rint(ldexp(fabs(value), fraction - exponent));
  }
  return (uint16_t)((bits < infinity ? bits : infinity) | (signbit(value) ? 0x8000 : 0));
}

void kit_decode(kit_type type, const unsigned char *blob, size_t dimensions, double *out) {
  for (size_t i = 0; i < dimensions; i++) {
    float single;
    switch (type) {
    case KIT_F32:
      memcpy(&single, blob + 4 * i, 4);
      out[i] = single;
      break;
    case KIT_F64: memcpy(out + i, blob + 8 * i, 8); break;
    case KIT_F16: out[i] = from_half(blob[2 * i] + 256U * blob[2 * i + 1], 10); break;
    case KIT_BF16: out[i] = from_half(blob[2 * i] + 256U * blob[2 * i + 1], 7); break;
    case KIT_I8: out[i] = blob[i] < 128 ? blob[i] : blob[i] - 256; break;
    case KIT_U8: out[i] = blob[i]; break;
    default: out[i] = blob[i / 8] >> i % 8 & 1;
    }
  }
}

void kit_result_vector(sqlite3_context *call, kit_type type, const double *values, size_t count) {
  size_t bytes = (count * element_bits[type] + 7) / 8;
  unsigned char *blob = kit_allocate(bytes, 1);
  for (size_t i = 0; i < count; i++) {
    switch (type) {
    case KIT_F32: memcpy(blob + 4 * i, &(float){(float)values[i]}, 4); break;
    case KIT_F64: memcpy(blob + 8 * i, values + i, 8); break;
    case KIT_F16: memcpy(blob + 2 * i, &(uint16_t){to_half(values[i], 10)}, 2); break;
    case KIT_BF16: memcpy(blob + 2 * i, &(uint16_t){to_half(values[i], 7)}, 2); break;
    case KIT_BIT: blob[i / 8] |= (values[i] > 0) << i % 8; break;
    default: blob[i] = (unsigned char)lrint(values[i]);
    }
  }
  sqlite3_result_blob64(call, blob, bytes, free);
}

// kit_pack(text, type): a BLOB of the numbers in the text, which white space separates.
void kit_pack(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  int type = kit_choose(call, argv[1], kit_type_names);
  const char *text = (const char *)sqlite3_value_text(argv[0]);
  if (type < 0 || !text) return;
  double *values = kit_allocate(strlen(text), sizeof *values);
  size_t count = 0;
  for (char *end;; text = end, count++) {
    values[count] = strtod(text, &end);
    if (end == text) break;
  }
  kit_result_vector(call, type, values, count);
  free(values);
}
