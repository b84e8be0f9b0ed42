/* The kernel for any CPU: plain C, and the compiler's own vectors. */
#define KERNEL_BYTES 16
#define KERNEL_REGISTERS 16
#define KERNEL_TARGET
#include "kernel/lanes.h"

typedef int16_t shorts __attribute__((vector_size(KERNEL_BYTES), aligned(1), may_alias));
typedef uint16_t unsigned_shorts __attribute__((vector_size(KERNEL_BYTES)));
typedef uint32_t unsigned_ints __attribute__((vector_size(KERNEL_BYTES)));
typedef uint8_t bytes __attribute__((vector_size(KERNEL_BYTES)));

KERNEL_INLINE floats fused(floats a, floats b, floats c) {
  return a * b + c;
}

KERNEL_INLINE floats larger(floats a, floats b) {
  return (floats)(((a > b) & (ints)a) | (~(a > b) & (ints)b));
}

KERNEL_INLINE uint64_t not_above(floats a, floats b) {
  words bits = (words)(~(a > b) & (ints){1, 2, 4, 8});
  uint64_t both = bits[0] | bits[1];
  return (uint32_t)(both | both >> 32);
}

KERNEL_INLINE doubles load_doubles(knn_type type, const void *row, size_t i) {
  return (doubles){knn_element(type, row, i), knn_element(type, row, i + 1)};
}

KERNEL_INLINE void store_bytes(int8_t *codes, ints values) {
  for (size_t l = 0; l < FLOAT_LANES; l++) codes[l] = (int8_t)values[l];
}

KERNEL_INLINE words add_bytes(words values) {
  values = (values & 0x00ff00ff00ff00ff) + (values >> 8 & 0x00ff00ff00ff00ff);
  values += values >> 16;
  return (values + (values >> 32)) & 0xffff;
}

KERNEL_INLINE words byte_differences(words a, words b) {
  bytes negative = (bytes)((bytes)a < (bytes)b);
  return add_bytes((words)((((bytes)a - (bytes)b) ^ negative) - negative));
}

KERNEL_INLINE words bit_differences(words a, words b) {
  words bits = a ^ b;
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return add_bytes((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f);
}

#include "kernel/generic.h"

KERNEL_INLINE shorts low_bytes(shorts pairs) {
  return (shorts)((unsigned_shorts)pairs << 8) >> 8;
}

/* In each 32-bit lane, the sum of its four bytes' products. Two products fit in 16 bits. */
KERNEL_INLINE ints group_products(shorts a, shorts b) {
  ints pairs = (ints)(low_bytes(a) * low_bytes(b) + (a >> 8) * (b >> 8));
  return ((ints)((unsigned_ints)pairs << 16) >> 16) + (pairs >> 16);
}

static void score_products(knn_tile *tile, const uint8_t *panel) {
  size_t stride = tile->stride;
  for (size_t column = 0; column < tile->columns; column += KNN_LINE / 4) {
    for (size_t row = 0; row < KNN_TILE_ROWS; row++) {
      ints total[LINE_VECTORS] = {0};
      const shorts *line = (const shorts *)panel;
      for (size_t byte = 0; byte < stride; byte += 4, line += LINE_VECTORS) {
        ints group = (ints){0} + *(const loose_int *)(tile->codes + row * stride + byte);
        UNROLLED for (size_t v = 0; v < LINE_VECTORS; v++) {
          total[v] += group_products((shorts)group, line[v]);
        }
      }
      memcpy(&tile->scores[row][column], total, sizeof total);
    }
    panel += knn_strip_bytes(stride, 4);
  }
}

static int32_t product(const int8_t *a, int32_t a_sum, const int8_t *b, size_t size) {
  (void)a_sum;
  int32_t total = 0;
  for (size_t i = 0; i < size; i++) total += a[i] * b[i];
  return total;
}

bool knn_kernel_portable(knn_kernel *kernel) {
  *kernel = generic_kernel(KNN_KERNEL_PORTABLE);
  kernel->pace = 0.05;
  kernel->score[KNN_FORM_EUCLIDEAN] = kernel->score[KNN_FORM_INNER] = score_products;
  kernel->product = product;
  return true;
}
