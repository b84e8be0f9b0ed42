/* The kernel for x86-64 with AVX-512 and its VNNI byte multiply. */
#include "kernel/kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define KERNEL_BYTES 64
#define KERNEL_REGISTERS 32
#define KERNEL_TARGET                                                                              \
  __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,fma,f16c,popcnt")))
#include "kernel/lanes.h"

#define HELD_BIAS 128
#define PRODUCT_ROWS ((size_t)8)
#define PRODUCT_STRIPS ((size_t)2)

KERNEL_INLINE floats fused(floats a, floats b, floats c) {
  return _mm512_fmadd_ps(a, b, c);
}

KERNEL_INLINE floats larger(floats a, floats b) {
  return _mm512_max_ps(a, b);
}

KERNEL_INLINE uint64_t not_above(floats a, floats b) {
  return _mm512_cmp_ps_mask(a, b, _CMP_NGT_UQ);
}

KERNEL_INLINE doubles load_doubles(knn_type type, const void *row, size_t i) {
  const void *at = (const uint8_t *)row + i * (knn_type_bits(type) / 8);
  switch (type) {
  case KNN_F32: return _mm512_cvtps_pd(_mm256_loadu_ps(at));
  case KNN_F64: return *(const loose_doubles *)at;
  case KNN_F16: return _mm512_cvtps_pd(_mm256_cvtph_ps(_mm_loadu_si128(at)));
  case KNN_BF16:
    return _mm512_cvtps_pd(
        (__m256)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(at)), 16));
  case KNN_I8: return _mm512_cvtepi64_pd(_mm512_cvtepi8_epi64(_mm_loadl_epi64(at)));
  default: return _mm512_cvtepi64_pd(_mm512_cvtepu8_epi64(_mm_loadl_epi64(at)));
  }
}

KERNEL_INLINE void store_bytes(int8_t *codes, ints values) {
  _mm_storeu_si128((void *)codes, _mm512_cvtepi32_epi8((__m512i)values));
}

KERNEL_INLINE words byte_differences(words a, words b) {
  return (words)_mm512_sad_epu8((__m512i)a, (__m512i)b);
}

/* Needs VPOPCNTDQ, which the target leaves out so that the compiler uses it nowhere else. */
KERNEL_INLINE words bit_differences(words a, words b) {
  words counts;
  __asm__("vpopcntq %1, %0" : "=v"(counts) : "v"(a ^ b));
  return counts;
}

#include "kernel/generic.h"

/* Given the intrinsic, GCC copies the accumulator to another register and back at every step. */
KERNEL_INLINE ints add_products(ints total, ints biased, ints codes) {
  __asm__("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(biased), "v"(codes));
  return total;
}

static KERNEL_TARGET void score_products(knn_tile *tile, const uint8_t *panel) {
  size_t stride = tile->stride;
  size_t strip = knn_strip_bytes(stride, 4) / KNN_LINE;
  for (size_t column = 0; column < tile->columns; column += PRODUCT_STRIPS * FLOAT_LANES) {
    for (size_t row = 0; row < KNN_TILE_ROWS; row += PRODUCT_ROWS) {
      ints total[PRODUCT_ROWS][PRODUCT_STRIPS];
      UNROLLED for (size_t i = 0; i < PRODUCT_ROWS; i++) {
        ints start = (ints){0} - HELD_BIAS * tile->terms[row + i].sum;
        UNROLLED for (size_t s = 0; s < PRODUCT_STRIPS; s++) total[i][s] = start;
      }
      const ints *line = (const ints *)panel + column / FLOAT_LANES * strip;
      const int8_t *codes = tile->codes + row * stride;
      const int8_t *end = codes + stride;
      do {
        UNROLLED for (size_t i = 0; i < PRODUCT_ROWS; i++) {
          ints group = (ints){0} + *(const loose_int *)(codes + i * stride);
          UNROLLED for (size_t s = 0; s < PRODUCT_STRIPS; s++) {
            total[i][s] = add_products(total[i][s], line[s * strip], group);
          }
        }
        line++;
      } while ((codes += 4) < end);
      UNROLLED for (size_t i = 0; i < PRODUCT_ROWS; i++) {
        loose_ints *scores = (loose_ints *)&tile->scores[row + i][column];
        UNROLLED for (size_t s = 0; s < PRODUCT_STRIPS; s++) scores[s] = total[i][s];
      }
    }
  }
}

static KERNEL_TARGET int32_t product(const int8_t *a, int32_t a_sum, const int8_t *b, size_t size) {
  ints bias = (ints)_mm512_set1_epi8(INT8_MIN);
  ints total = {0};
  ints other = {0};
  for (size_t i = 0; i < size; i += KNN_LINE) {
    /* Two sums take turns, so that a multiply need not wait for the one before. */
    ints next =
        add_products(other, *(const loose_ints *)(b + i) ^ bias, *(const loose_ints *)(a + i));
    other = total;
    total = next;
  }
  return _mm512_reduce_add_epi32((__m512i)(total + other)) - HELD_BIAS * a_sum;
}

/* Four rows at a time, which share the adding up of their lanes. */
static KERNEL_TARGET void products(const int8_t *a, int32_t a_sum, const int8_t *rows, size_t size,
                                   size_t count, int32_t *scores) {
  ints bias = (ints)_mm512_set1_epi8(INT8_MIN);
  for (size_t row = 0; row < count; row += 4, rows += 4 * size) {
    __m512i total[4] = {{0}};
    for (size_t i = 0; i < size; i += KNN_LINE) {
      UNROLLED for (size_t r = 0; r < 4; r++) {
        __builtin_prefetch(rows + 8 * size + 4 * i + r * KNN_LINE + 1024);
        ints biased = *(const loose_ints *)(rows + r * size + i) ^ bias;
        total[r] = (__m512i)add_products((ints)total[r], biased, *(const loose_ints *)(a + i));
      }
    }
    UNROLLED for (size_t r = 0; r < 4; r += 2) {
      total[r] = _mm512_add_epi32(_mm512_unpacklo_epi32(total[r], total[r + 1]),
                                  _mm512_unpackhi_epi32(total[r], total[r + 1]));
    }
    __m512i four = _mm512_add_epi32(_mm512_unpacklo_epi64(total[0], total[2]),
                                    _mm512_unpackhi_epi64(total[0], total[2]));
    __m256i two =
        _mm256_add_epi32(_mm512_castsi512_si256(four), _mm512_extracti64x4_epi64(four, 1));
    __m128i one = _mm_add_epi32(_mm256_castsi256_si128(two), _mm256_extracti128_si256(two, 1));
    _mm_storeu_si128((void *)(scores + row), _mm_sub_epi32(one, _mm_set1_epi32(HELD_BIAS * a_sum)));
  }
}

bool knn_kernel_avx512(knn_kernel *kernel) {
  knn_kernel narrower;
  if (!knn_kernel_avx2(&narrower) || !__builtin_cpu_supports("avx512vnni") ||
      !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512vl"))
    return false;
  *kernel = generic_kernel(KNN_KERNEL_AVX512);
  kernel->held_bias = HELD_BIAS;
  kernel->pace = 0.0025;
  kernel->score[KNN_FORM_EUCLIDEAN] = kernel->score[KNN_FORM_INNER] = score_products;
  if (!__builtin_cpu_supports("avx512vpopcntdq"))
    kernel->score[KNN_FORM_BITS] = narrower.score[KNN_FORM_BITS];
  kernel->product = product;
  kernel->products = products;
  return true;
}

#else
bool knn_kernel_avx512(knn_kernel *kernel) {
  (void)kernel;
  return false;
}
#endif
