/* Arithmetic for one instruction set, and the choice among those that this CPU runs.
 *
 * A tile is KNN_TILE_ROWS *streamed* rows, read where they lie, against a panel of KNN_PANEL_ROWS
 * *held* rows, repacked for the purpose. A panel is a run of strips. A strip has one 64-byte line
 * for each group of a row's bytes, holding that group of each of the strip's rows: groups are 4
 * bytes for products and 8 for differences. Zero lines pad it to a multiple of 64 bytes of row.
 *
 * Kernels may read, and ignore, a whole tile of rows and 64 bytes past the last row given. */
#ifndef KNN_KERNEL_KERNEL_H
#define KNN_KERNEL_KERNEL_H

#include "base/context.h"
#include "base/problem.h"
#include "kernel/npsim.h"

#define KNN_TILE_ROWS ((size_t)32)
#define KNN_PANEL_ROWS ((size_t)64)
#define KNN_QUARTET ((size_t)4) /* rows j, j + 16, j + 32 and j + 48 of a panel */
#define KNN_LINE ((size_t)64)
#define KNN_FANOUT ((size_t)16)
#define KNN_MOST_SORTED ((size_t)128)

/* Arrays of floats for kernels are padded with zeros to a multiple of this. */
#define KNN_FLOAT_STEP ((size_t)32)
#define KNN_MATRIX_ROWS ((size_t)8)

/* How two rows' codes bound their key, the number that orders pairs as the metric does. */
typedef enum knn_form {
  KNN_FORM_EUCLIDEAN, /* products of signed bytes; the key is a length */
  KNN_FORM_INNER,     /* the same products; the key is minus the inner product */
  KNN_FORM_ABSOLUTE,  /* absolute differences of unsigned bytes */
  KNN_FORM_BITS,      /* differing bits */
  KNN_FORM_COUNT
} knn_form;

/* What goes with a row's codes. The row is `scale` times its codes, to within `error`. */
typedef struct knn_terms {
  float scale;
  float norm; /* Euclidean: the codes' scaled length squared. Inner: that length plus error / 2 */
  float error;
  int32_t sum; /* of the codes */
} knn_terms;

/* The same for a panel, with the largest key that each row can still use. */
typedef struct knn_panel_terms {
  float scale[KNN_PANEL_ROWS], norm[KNN_PANEL_ROWS], error[KNN_PANEL_ROWS], reach[KNN_PANEL_ROWS];
} knn_panel_terms;

typedef struct knn_tile {
  int32_t scores[KNN_TILE_ROWS][KNN_PANEL_ROWS];
  uint64_t hits[KNN_TILE_ROWS];
  float reach[KNN_TILE_ROWS];
  const int8_t *codes; /* the streamed rows */
  const knn_terms *terms;
  size_t stride;  /* their length: a whole number of groups */
  size_t columns; /* the held rows that need scores; the other columns may be left as they are */
} knn_tile;

static inline size_t knn_group_bytes(knn_form form) {
  return form >= KNN_FORM_ABSOLUTE ? 8 : 4;
}

static inline size_t knn_strip_bytes(size_t stride, size_t group_bytes) {
  return (stride + KNN_LINE - 1) / KNN_LINE * KNN_LINE / group_bytes * KNN_LINE;
}

typedef struct knn_candidate {
  float lower; /* of its key */
  uint32_t position;
} knn_candidate;

typedef struct knn_sums {
  double main;    /* of squared or absolute differences, products, or differing bits */
  double squares; /* under cosine, of the row's values */
} knn_sums;

typedef struct knn_kernel {
  knn_kernel_id id;
  int code_limit;    /* signed codes lie within plus or minus this */
  uint8_t held_bias; /* added to signed codes in a panel, for an unsigned-by-signed multiply */
  double pace;       /* roughly, nanoseconds for one byte of one pair in `score` */

  /* A thread calls `score` only between these, which may be NULL. */
  void (*enter)(void);
  void (*leave)(void);

  /* Fills the tile's scores. */
  void (*score[KNN_FORM_COUNT])(knn_tile *tile, const uint8_t *panel);

  /* Sets bit j of hits[i] unless the scores prove that the pair's key exceeds the reach of both
   * its rows. Returns a bit for each i that has any. */
  uint32_t (*sift)(knn_form form, knn_tile *tile, const knn_panel_terms *panel);

  /* The product of two rows of signed codes. `a` is zero from `size` to the end of its line. */
  int32_t (*product)(const int8_t *a, int32_t a_sum, const int8_t *b, size_t size);

  /* The same with each of `count` rows, `size` apart, rounded up to a multiple of 4. NULL where
   * it would be no quicker. */
  void (*products)(const int8_t *a, int32_t a_sum, const int8_t *rows, size_t size, size_t count,
                   int32_t *scores);

  /* The sum of the absolute differences of two rows of unsigned codes. */
  int32_t (*difference)(const int8_t *a, const int8_t *b, size_t size);

  /* Sums in one fixed order, so every kernel gives the same bits. `probe` holds doubles, or under
   * Hamming the stored bits. */
  knn_sums (*sums)(knn_metric metric, knn_shape shape, const void *probe, const void *row);

  /* The same from two vectors of i8 or u8, whose sums are exact in any order. */
  knn_sums (*byte_sums)(knn_metric metric, knn_shape shape, const void *probe, const void *row);

  void (*widen)(knn_shape shape, const void *row, double *values);

  /* out = (values * before - centre) * after */
  void (*centre)(const double *values, double before, const double *centre, double after,
                 size_t count, float *out);

  /* Rounds padded `values` to signed codes, which are padded alike. The scale is then fitted by
   * least squares, so what is lost is at right angles to them. The terms hold the codes' scaled
   * length squared and the length of what was lost before that fit, which is no less, with no
   * allowance for their own rounding. A row too large or too small for float arithmetic gets zero
   * codes, and an infinite or zero error. */
  knn_terms (*quantise)(const float *values, size_t count, int code_limit, int8_t *codes);

  /* Rounds padded `values` to the nearest unsigned bytes. The terms hold the codes' sum and, as
   * the error, the sum of what each lost. */
  knn_terms (*clamp)(const float *values, size_t count, int8_t *codes);

  /* The sum of padded values' squares, taken in double. */
  double (*squares)(const float *values, size_t count);

  /* out = a b, for KNN_MATRIX_ROWS rows of a, whose element (i, j) is a[i * down + j * across].
   * b has `depth` rows; its rows and out's have `width` floats, a multiple of KNN_FLOAT_STEP. */
  void (*multiply)(const float *a, size_t down, size_t across, size_t depth, const float *b,
                   size_t width, float *out);

  /* Takes `count` searches down one level of their trees: places[i] goes from a node's number to
   * that of its last edge not above values[i]. Search i's level starts at edges[i * stride]. */
  void (*descend)(const double *edges, size_t stride, const double *values, size_t count,
                  uint32_t *places);

  /* NPsim's sums, in one fixed order. Lanes past the last dimension hold empty intervals. */
  knn_overlap (*overlap)(const knn_intervals *intervals, knn_shape shape, const void *row);

  /* Adds 2^shift to a row's tally for each of up to 32,767 bitmaps that hold it. */
  void (*tally_bitmaps)(const uint16_t *const *bitmaps, size_t count, size_t tiles, int shift,
                        void *scratch, uint16_t *tallies);

  void (*find_peaks)(const uint16_t *tallies, size_t spans, uint16_t *peaks);

  /* keys[i * stride + j] = offsets[j] + weights[j] * (row i's scale) * (its score j) */
  void (*weigh)(const knn_tile *tile, const float *weights, const float *offsets, size_t stride,
                float *keys);

  /* These four take finite keys, padded with infinities to a multiple of KNN_PANEL_ROWS. The first
   * writes the numbers of the `wanted` smallest, ties going to the earlier; it spoils the keys, and
   * needs room for `count` numbers. */
  void (*smallest)(float *keys, size_t count, size_t wanted, uint32_t *numbers);
  size_t (*count_within)(const float *keys, size_t count, float limit);

  /* A limit that `wanted` keys lie within, and as a rule few more. */
  float (*limit_for)(const float *keys, size_t count, size_t wanted);

  /* Writes the numbers of the keys within `limit`, in order, and returns their count. */
  size_t (*list_within)(const float *keys, size_t count, float limit, uint32_t *numbers);

  /* Sorts up to KNN_MOST_SORTED candidates, nearly: bounds that almost tie may be left swapped. */
  void (*sort)(knn_candidate *candidates, size_t count);

  /* The gaps from a point to KNN_FANOUT boxes, given dimension by dimension: squared for the
   * Euclidean form, else absolute. Returns a bit for each gap within `limit`. */
  uint32_t (*box_gaps)(knn_form form, const float *point, size_t dimensions, const float *lows,
                       const float *highs, float limit, float *gaps);
} knn_kernel;

/* Roughly, nanoseconds to score and sift one pair of rows with so many bytes of codes. */
static inline double knn_kernel_pair_cost(const knn_kernel *kernel, size_t stride) {
  return kernel->pace * (double)(stride + 24);
}

bool knn_kernel_runs(knn_kernel_id id);

/* Whether the compiler fused the multiplies and adds of `sums`. clang's -ffp-contract=fast does so
 * against any pragma, and defines no macro to say so. */
bool knn_kernels_fuse(void);

/* The kernel `id`, or for KNN_KERNEL_BEST the best for a job of so many byte multiplies. NULL,
 * with the error set, if it cannot run. */
const knn_kernel *knn_kernel_pick(knn_context *ctx, knn_kernel_id id, double multiplies);

/* Each instruction set's file fills in its kernel, or returns false if this CPU lacks it. */
bool knn_kernel_portable(knn_kernel *kernel);
bool knn_kernel_avx2(knn_kernel *kernel);
bool knn_kernel_avx512(knn_kernel *kernel);
bool knn_kernel_amx(knn_kernel *kernel);
bool knn_kernel_neon(knn_kernel *kernel);

/* Asks the operating system for AMX, which changes the whole process's signal frames. */
bool knn_amx_permitted(void);

#endif
