/* The kernel for 64-bit Arm, with the dot-product instructions where the CPU has them. */
#include "kernel/kernel.h"

#ifdef __aarch64__
#include <arm_neon.h>
#if defined(__linux__) && !defined(__ARM_FEATURE_DOTPROD)
#include <sys/auxv.h>
#endif

#define KERNEL_BYTES 16
#define KERNEL_REGISTERS 32
#define KERNEL_TARGET
#include "kernel/lanes.h"

#define PRODUCT_ROWS ((size_t)4)
#define LINUX_HAS_DOT (1U << 20) /* HWCAP_ASIMDDP */

KERNEL_INLINE floats fused(floats a, floats b, floats c) {
  return vfmaq_f32(c, a, b);
}

KERNEL_INLINE floats larger(floats a, floats b) {
  return vmaxq_f32(a, b);
}

KERNEL_INLINE uint64_t not_above(floats a, floats b) {
  return vaddvq_u32(vbicq_u32((uint32x4_t){1, 2, 4, 8}, vcgtq_f32(a, b)));
}

KERNEL_INLINE doubles load_doubles(knn_type type, const void *row, size_t i) {
  const uint8_t *at = (const uint8_t *)row + i * (knn_type_bits(type) / 8);
  if (type == KNN_F32) return vcvt_f64_f32(vreinterpret_f32_u8(vld1_u8(at)));
  if (type == KNN_F16)
    return vcvt_f64_f32(
        vget_low_f32(vcvt_f32_f16(vreinterpret_f16_s32(vdup_n_s32(*(const loose_int *)at)))));
  return (doubles){knn_element(type, row, i), knn_element(type, row, i + 1)};
}

KERNEL_INLINE void store_bytes(int8_t *codes, ints values) {
  int16x4_t halves = vmovn_s32(values);
  *(loose_int *)codes =
      vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(vcombine_s16(halves, halves))), 0);
}

KERNEL_INLINE words add_bytes(uint8x16_t values) {
  return (words)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(values)));
}

KERNEL_INLINE words byte_differences(words a, words b) {
  return add_bytes(vabdq_u8((uint8x16_t)a, (uint8x16_t)b));
}

KERNEL_INLINE words bit_differences(words a, words b) {
  return add_bytes(vcntq_u8((uint8x16_t)(a ^ b)));
}

#include "kernel/generic.h"

/* Adds to each lane the products of its four bytes. The dot product is assembly because its
 * intrinsic would need the whole file built for the CPUs that have it. */
KERNEL_INLINE ints add_products(bool has_dot, ints total, int8x16_t a, int8x16_t b) {
  if (!has_dot)
    return vpadalq_s16(total,
                       vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)));
#ifdef __ARM_FEATURE_DOTPROD
  return vdotq_s32(total, a, b);
#else
  __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(total) : "w"(a), "w"(b));
  return total;
#endif
}

KERNEL_INLINE void score_using(bool has_dot, knn_tile *tile, const uint8_t *panel) {
  size_t stride = tile->stride;
  for (size_t column = 0; column < tile->columns; column += KNN_LINE / 4) {
    for (size_t row = 0; row < KNN_TILE_ROWS; row += PRODUCT_ROWS) {
      ints total[PRODUCT_ROWS][LINE_VECTORS] = {0};
      const int8x16_t *line = (const int8x16_t *)panel;
      for (size_t byte = 0; byte < stride; byte += 4, line += LINE_VECTORS) {
        UNROLLED for (size_t i = 0; i < PRODUCT_ROWS; i++) {
          ints group = vdupq_n_s32(*(const loose_int *)(tile->codes + (row + i) * stride + byte));
          UNROLLED for (size_t v = 0; v < LINE_VECTORS; v++) {
            total[i][v] = add_products(has_dot, total[i][v], (int8x16_t)group, line[v]);
          }
        }
      }
      UNROLLED for (size_t i = 0; i < PRODUCT_ROWS; i++) {
        loose_ints *scores = (loose_ints *)&tile->scores[row + i][column];
        UNROLLED for (size_t v = 0; v < LINE_VECTORS; v++) scores[v] = total[i][v];
      }
    }
    panel += knn_strip_bytes(stride, 4);
  }
}

KERNEL_INLINE int32_t product_using(bool has_dot, const int8_t *a, const int8_t *b, size_t size) {
  ints total[LINE_VECTORS] = {0};
  for (size_t i = 0; i < size; i += KNN_LINE) {
    UNROLLED for (size_t v = 0; v < LINE_VECTORS; v++) {
      size_t at = i + v * KERNEL_BYTES;
      total[v] = add_products(has_dot, total[v], vld1q_s8(a + at), vld1q_s8(b + at));
    }
  }
  return vaddvq_s32(total[0] + total[1] + total[2] + total[3]);
}

static void score_with_dot(knn_tile *tile, const uint8_t *panel) {
  score_using(true, tile, panel);
}

static void score_without_dot(knn_tile *tile, const uint8_t *panel) {
  score_using(false, tile, panel);
}

static int32_t product_with_dot(const int8_t *a, int32_t a_sum, const int8_t *b, size_t size) {
  (void)a_sum;
  return product_using(true, a, b, size);
}

static int32_t product_without_dot(const int8_t *a, int32_t a_sum, const int8_t *b, size_t size) {
  (void)a_sum;
  return product_using(false, a, b, size);
}

static bool cpu_has_dot(void) {
#if defined(__ARM_FEATURE_DOTPROD) /* as on every Arm Mac */
  return true;
#elif defined(__linux__)
  return getauxval(AT_HWCAP) & LINUX_HAS_DOT;
#else
  return false;
#endif
}

bool knn_kernel_neon(knn_kernel *kernel) {
  bool has_dot = cpu_has_dot();
  *kernel = generic_kernel(KNN_KERNEL_NEON);
  kernel->pace = has_dot ? 0.008 : 0.03;
  kernel->score[KNN_FORM_EUCLIDEAN] = kernel->score[KNN_FORM_INNER] =
      has_dot ? score_with_dot : score_without_dot;
  kernel->product = has_dot ? product_with_dot : product_without_dot;
  return true;
}

#else
bool knn_kernel_neon(knn_kernel *kernel) {
  (void)kernel;
  return false;
}
#endif
