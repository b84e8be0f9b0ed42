/* Part of generic.h: the float arithmetic that turns rows into codes. */
#include <math.h>

/* Between these, no square or sum of squares in a bound overflows or becomes subnormal. */
#define SMALLEST_CODED 0x1p-50F
#define LARGEST_CODED 0x1p50F

/* Adding and then subtracting this rounds a small float to a whole number. */
#define ROUNDER 0x1.8p23F

#define MATRIX_ROWS ((size_t)KERNEL_REGISTERS / 4)

/* These two fold by halves, which the compiler turns into a few vector steps. */
KERNEL_INLINE float largest_lane(floats all) {
  UNROLLED for (size_t half = FLOAT_LANES / 2; half > 0; half /= 2) {
    floats other;
    UNROLLED for (size_t l = 0; l < FLOAT_LANES; l++) other[l] = all[l ^ half];
    all = larger(all, other);
  }
  return all[0];
}

KERNEL_INLINE float lane_total(floats all) {
  UNROLLED for (size_t half = FLOAT_LANES / 2; half > 0; half /= 2) {
    floats other;
    UNROLLED for (size_t l = 0; l < FLOAT_LANES; l++) other[l] = all[l ^ half];
    all += other;
  }
  return all[0];
}

static KERNEL_TARGET void centre_row(const double *values, double before, const double *centre,
                                     double after, size_t count, float *out) {
  for (size_t i = 0; i < count; i++) out[i] = (float)((values[i] * before - centre[i]) * after);
}

static KERNEL_TARGET knn_terms quantise(const float *values, size_t count, int code_limit,
                                        int8_t *codes) {
  floats largest = {0};
  for (size_t i = 0; i < count; i += FLOAT_LANES)
    largest = larger(largest, (floats)(*(const loose_ints *)(values + i) & INT32_MAX));
  float top = largest_lane(largest);
  if (top < SMALLEST_CODED || top > LARGEST_CODED) {
    memset(codes, 0, count);
    return (knn_terms){.error = top > 1 ? INFINITY : 0};
  }

  float scale = top / (float)code_limit;
  float inverse = 1 / scale;
  floats lost = {0};
  floats along = {0};
  ints sum = {0};
  ints squares = {0};
  for (size_t i = 0; i < count; i += FLOAT_LANES) {
    floats value = *(const loose_floats *)(values + i);
    floats rounded = (value * inverse + ROUNDER) - ROUNDER;
    floats rest = value - rounded * scale;
    ints code = __builtin_convertvector(rounded, ints);
    store_bytes(codes + i, code);
    lost = fused(rest, rest, lost);
    along = fused(rest, rounded, along);
    sum += code;
    squares += code * code;
  }
  knn_terms terms = {0};
  int32_t length = 0;
  for (size_t l = 0; l < FLOAT_LANES; l++) {
    terms.sum += sum[l];
    length += squares[l];
  }
  terms.error = sqrtf(lane_total(lost));
  terms.scale = scale + lane_total(along) / (float)length;
  terms.norm = (float)((double)terms.scale * terms.scale * length);
  return terms;
}

static KERNEL_TARGET knn_terms clamp(const float *values, size_t count, int8_t *codes) {
  floats lost = {0};
  ints sum = {0};
  for (size_t i = 0; i < count; i += FLOAT_LANES) {
    floats value = *(const loose_floats *)(values + i);
    floats rounded = (ROUNDER - larger(-larger(value, splat(0)), splat(-UINT8_MAX))) - ROUNDER;
    ints code = __builtin_convertvector(rounded, ints);
    store_bytes(codes + i, (code ^ 128) - 128);
    lost += (floats)((ints)(value - rounded) & INT32_MAX);
    sum += code;
  }
  knn_terms terms = {.scale = 1, .error = lane_total(lost)};
  for (size_t l = 0; l < FLOAT_LANES; l++) {
    terms.sum += sum[l];
  }
  return terms;
}

static KERNEL_TARGET void multiply(const float *a, size_t down, size_t across, size_t depth,
                                   const float *b, size_t width, float *out) {
  for (size_t column = 0; column < width; column += 2 * FLOAT_LANES) {
    for (size_t row = 0; row < KNN_MATRIX_ROWS; row += MATRIX_ROWS) {
      floats total[MATRIX_ROWS][2] = {0};
      for (size_t j = 0; j < depth; j++) {
        const loose_floats *line = (const loose_floats *)(b + j * width + column);
        UNROLLED for (size_t i = 0; i < MATRIX_ROWS; i++) {
          floats factor = splat(a[(row + i) * down + j * across]);
          total[i][0] = fused(factor, line[0], total[i][0]);
          total[i][1] = fused(factor, line[1], total[i][1]);
        }
      }
      UNROLLED for (size_t i = 0; i < MATRIX_ROWS; i++) {
        loose_floats *line = (loose_floats *)(out + (row + i) * width + column);
        line[0] = total[i][0];
        line[1] = total[i][1];
      }
    }
  }
}
