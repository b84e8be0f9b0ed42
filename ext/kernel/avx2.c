/* The kernel for x86-64 with AVX2 and FMA. Its byte multiply adds pairs of products in 16 bits
 * and saturates, so codes have 7 bits: then even four products fit. */
#include "kernel/kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define KERNEL_BYTES 32
#define KERNEL_REGISTERS 16
#define KERNEL_TARGET __attribute__((target("avx2,fma,f16c,popcnt")))
#include "kernel/lanes.h"

#define CODE_LIMIT 63
#define HELD_BIAS 64
#define PRODUCT_ROWS ((size_t)4)

KERNEL_INLINE floats fused(floats a, floats b, floats c) {
  return _mm256_fmadd_ps(a, b, c);
}

KERNEL_INLINE floats larger(floats a, floats b) {
  return _mm256_max_ps(a, b);
}

KERNEL_INLINE uint64_t not_above(floats a, floats b) {
  return (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_NGT_UQ));
}

KERNEL_INLINE doubles load_doubles(knn_type type, const void *row, size_t i) {
  const void *at = (const uint8_t *)row + i * (knn_type_bits(type) / 8);
  switch (type) {
  case KNN_F32: return _mm256_cvtps_pd(_mm_loadu_ps(at));
  case KNN_F64: return *(const loose_doubles *)at;
  case KNN_F16: return _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadl_epi64(at)));
  case KNN_BF16:
    return _mm256_cvtps_pd((__m128)_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadl_epi64(at)));
  case KNN_I8: return _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(_mm_cvtsi32_si128(*(loose_int *)at)));
  default: return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(*(loose_int *)at)));
  }
}

KERNEL_INLINE void store_bytes(int8_t *codes, ints values) {
  __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)values),
                                   _mm256_extracti128_si256((__m256i)values, 1));
  _mm_storel_epi64((void *)codes, _mm_packs_epi16(halves, halves));
}

KERNEL_INLINE words byte_differences(words a, words b) {
  return (words)_mm256_sad_epu8((__m256i)a, (__m256i)b);
}

/* One table gives 4 + the low nibble's count and the other 4 - the high one's, so the absolute
 * difference adds them. */
KERNEL_INLINE words bit_differences(words a, words b) {
  __m256i counts =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
  __m256i four = _mm256_set1_epi8(4);
  words nibbles = (words)_mm256_set1_epi8(0x0f);
  return (words)_mm256_sad_epu8(
      _mm256_shuffle_epi8(_mm256_add_epi8(four, counts), (__m256i)((a ^ b) & nibbles)),
      _mm256_shuffle_epi8(_mm256_sub_epi8(four, counts), (__m256i)((a ^ b) >> 4 & nibbles)));
}

#include "kernel/generic.h"

/* In each lane, the products of two groups of biased codes with two groups of signed ones. */
KERNEL_INLINE ints two_groups(__m256i biased_a, __m256i a, __m256i biased_b, __m256i b) {
  __m256i pairs =
      _mm256_add_epi16(_mm256_maddubs_epi16(biased_a, a), _mm256_maddubs_epi16(biased_b, b));
  return (ints)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

static KERNEL_TARGET void score_products(knn_tile *tile, const uint8_t *panel) {
  size_t stride = tile->stride;
  for (size_t column = 0; column < tile->columns; column += KNN_LINE / 4) {
    for (size_t row = 0; row < KNN_TILE_ROWS; row += PRODUCT_ROWS) {
      ints total[PRODUCT_ROWS][2];
      UNROLLED for (size_t i = 0; i < PRODUCT_ROWS; i++) {
        total[i][0] = total[i][1] = (ints){0} - HELD_BIAS * tile->terms[row + i].sum;
      }
      const __m256i *line = (const __m256i *)panel;
      for (size_t byte = 0; byte < stride; byte += 8, line += 4) {
        UNROLLED for (size_t i = 0; i < PRODUCT_ROWS; i++) {
          const loose_int *groups = (const loose_int *)(tile->codes + (row + i) * stride + byte);
          __m256i first = _mm256_set1_epi32(groups[0]);
          __m256i second = _mm256_set1_epi32(groups[1]);
          total[i][0] += two_groups(line[0], first, line[2], second);
          total[i][1] += two_groups(line[1], first, line[3], second);
        }
      }
      UNROLLED for (size_t i = 0; i < PRODUCT_ROWS; i++) {
        loose_ints *scores = (loose_ints *)&tile->scores[row + i][column];
        scores[0] = total[i][0];
        scores[1] = total[i][1];
      }
    }
    panel += knn_strip_bytes(stride, 4);
  }
}

static KERNEL_TARGET int32_t product(const int8_t *a, int32_t a_sum, const int8_t *b, size_t size) {
  __m256i bias = _mm256_set1_epi8(HELD_BIAS);
  ints total = {0};
  for (size_t i = 0; i < size; i += KNN_LINE) {
    const loose_ints *x = (const loose_ints *)(a + i);
    const loose_ints *y = (const loose_ints *)(b + i);
    total += two_groups(_mm256_add_epi8((__m256i)y[0], bias), (__m256i)x[0],
                        _mm256_add_epi8((__m256i)y[1], bias), (__m256i)x[1]);
  }
  int32_t sum = -HELD_BIAS * a_sum;
  for (size_t l = 0; l < FLOAT_LANES; l++) sum += total[l];
  return sum;
}

bool knn_kernel_avx2(knn_kernel *kernel) {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return false;
  *kernel = generic_kernel(KNN_KERNEL_AVX2);
  kernel->code_limit = CODE_LIMIT;
  kernel->held_bias = HELD_BIAS;
  kernel->pace = 0.008;
  kernel->score[KNN_FORM_EUCLIDEAN] = kernel->score[KNN_FORM_INNER] = score_products;
  kernel->product = product;
  return true;
}

#else
bool knn_kernel_avx2(knn_kernel *kernel) {
  (void)kernel;
  return false;
}
#endif
