/* A search gives each row a lower bound, measures the rows with the lowest to get a reach, and then
 * refines the few others whose bounds are within it. */
#include "scan/finder.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "scan/bounds.h"
#include "scan/codes.h"
#include "scan/refine.h"
#include "scan/sketching.h"

/* Each step up costs about as much as this many searches lose without it. */
#define SEARCHES_BEFORE_CODES 2
#define SEARCHES_BEFORE_SKETCHES 64

#define ROUND_ROWS ((size_t)1 << 18) /* bounded at once */
#define TASK_BYTES ((size_t)1 << 18)
#define BLOCK_ROWS ((size_t)64)
#define MOST_CANDIDATES ((size_t)256)
#define NANOSECONDS_PER_BYTE 0.02

/* The point, coded as some rows are. */
typedef struct coded_point {
  int8_t *codes;
  knn_terms terms;
} coded_point;

struct knn_finder {
  knn_rows rows;
  knn_coder coder;
  knn_basis basis;
  knn_codes full, sketches;
  uint64_t searches;
  float *lowers; /* for a round's rows; NaN for one that needs no more thought */
  float *lowest; /* of each block of those */
  float *placed, *sketched;

  /* The search in hand. */
  knn_refiner refiner;
  coded_point point, point_sketch;
  knn_nearest *nearest;
  uint32_t group;
  size_t first, count, task_rows; /* of the round */
};

static size_t round_rows(const knn_finder *finder) {
  return knn_round_up(knn_min(finder->rows.count, ROUND_ROWS), BLOCK_ROWS);
}

knn_finder *knn_finder_open(knn_context *ctx, const knn_kernel *kernel, knn_metric metric,
                            const knn_rows *s) {
  knn_finder *finder = knn_alloc(ctx, 1, sizeof *finder);
  if (!finder) return NULL;
  finder->rows = *s;
  finder->refiner = (knn_refiner){.coder = &finder->coder, .s = &finder->rows};
  knn_coder_fit(ctx, &finder->coder, kernel, metric, s);
  knn_probe_init(ctx, &finder->refiner.probe, kernel, metric, s->shape);
  size_t padded = knn_round_up(finder->coder.padded, KNN_LINE);
  finder->lowers = knn_alloc(ctx, round_rows(finder), sizeof(float));
  finder->lowest = knn_alloc(ctx, round_rows(finder) / BLOCK_ROWS, sizeof(float));
  finder->placed = knn_alloc(ctx, KNN_MATRIX_ROWS * padded, sizeof(float));
  finder->sketched = knn_alloc(ctx, KNN_MATRIX_ROWS * padded, sizeof(float));
  finder->point.codes = knn_alloc(ctx, padded, 1);
  finder->point_sketch.codes = knn_alloc(ctx, padded, 1);
  if (knn_ok(ctx)) return finder;
  knn_finder_close(finder);
  return NULL;
}

static size_t bytes_with(const knn_finder *finder, const knn_basis *basis, bool coded) {
  size_t floats =
      round_rows(finder) + (2 * KNN_MATRIX_ROWS + 5 + basis->width) * finder->coder.padded;
  return floats * sizeof(float) +
         (coded ? finder->rows.count * knn_codes_row_bytes(&finder->coder, basis) : 0);
}

size_t knn_finder_bytes(const knn_finder *finder) {
  return bytes_with(finder, &finder->basis, finder->full.bytes);
}

static bool make_codes(knn_context *ctx, knn_finder *finder) {
  return knn_codes_make(ctx, &finder->coder, &finder->basis, &finder->rows, 0, finder->rows.count,
                        &finder->full, &finder->sketches);
}

/* Points are taken to resemble the rows, and to keep coming: as in a join of S with itself. */
static bool try_sketches(knn_context *ctx, knn_finder *finder, size_t memory) {
  knn_problem like = {.options = *finder->nearest->options, .r = finder->rows, .s = finder->rows};
  double pairs = (double)finder->rows.count * (double)finder->rows.count;
  if (!knn_sketching_choose(ctx, &finder->basis, &finder->coder, &like, pairs)) return false;
  if (bytes_with(finder, &finder->basis, true) > memory) knn_basis_free(&finder->basis);
  return !finder->basis.width || make_codes(ctx, finder);
}

/* Bits are their own codes. */
static bool improve(knn_context *ctx, knn_finder *finder, size_t memory) {
  uint64_t searches = finder->searches++;
  if (finder->full.bytes)
    return searches != SEARCHES_BEFORE_SKETCHES || try_sketches(ctx, finder, memory);
  return searches < SEARCHES_BEFORE_CODES || finder->coder.form == KNN_FORM_BITS ||
         bytes_with(finder, &finder->basis, true) > memory || make_codes(ctx, finder);
}

static void code_point(knn_finder *finder) {
  const knn_coder *coder = &finder->coder;
  finder->point.terms =
      knn_coder_encode(coder, &finder->refiner.probe, finder->placed, finder->point.codes);
  if (!finder->basis.width) return;
  float doubts[KNN_MATRIX_ROWS];
  knn_basis_sketch(&finder->basis, coder->kernel, finder->placed, finder->sketched, doubts);
  finder->point_sketch.terms = knn_coder_round(coder, finder->sketched, finder->basis.width,
                                               doubts[0], finder->point_sketch.codes);
}

static int32_t score_of(const knn_coder *coder, const coded_point *point, const knn_codes *codes,
                        size_t position) {
  const int8_t *row = knn_codes_row(codes, position);
  return coder->form == KNN_FORM_ABSOLUTE
             ? coder->kernel->difference(point->codes, row, codes->stride)
             : coder->kernel->product(point->codes, point->terms.sum, row, codes->stride);
}

/* A bound that is not a number proves nothing. */
KNN_INLINE float lower_of(knn_form form, int32_t score, const knn_terms *x, const knn_terms *y) {
  float lower = knn_bounds_of(form, score, x, y).lower;
  return lower > -INFINITY ? lower : -INFINITY;
}

/* For up to BLOCK_ROWS rows. */
static void bound_by_codes(const knn_coder *coder, const coded_point *point, const knn_codes *codes,
                           size_t first, size_t count, float *restrict lowers) {
  int32_t scores[BLOCK_ROWS];
  knn_form form = coder->form;
  if (form != KNN_FORM_ABSOLUTE && coder->kernel->products)
    coder->kernel->products(point->codes, point->terms.sum, knn_codes_row(codes, first),
                            codes->stride, count, scores);
  else
    for (size_t i = 0; i < count; i++) scores[i] = score_of(coder, point, codes, first + i);
  const knn_terms *x = &point->terms;
  const knn_terms *y = knn_codes_terms(codes, first);
  if (form == KNN_FORM_EUCLIDEAN)
    for (size_t i = 0; i < count; i++)
      lowers[i] = lower_of(KNN_FORM_EUCLIDEAN, scores[i], x, y + i);
  else
    for (size_t i = 0; i < count; i++) lowers[i] = lower_of(form, scores[i], x, y + i);
}

static double measure(const knn_finder *finder, size_t position) {
  return knn_measure(&finder->refiner.probe, knn_row(&finder->rows, position));
}

static void bound_block(const knn_finder *finder, size_t first, size_t count, float *lowers) {
  const knn_coder *coder = &finder->coder;
  if (finder->basis.width)
    bound_by_codes(coder, &finder->point_sketch, &finder->sketches, first, count, lowers);
  else if (finder->full.bytes)
    bound_by_codes(coder, &finder->point, &finder->full, first, count, lowers);
  else
    for (size_t i = 0; i < count; i++) lowers[i] = knn_coder_key(coder, measure(finder, first + i));
  for (size_t i = count; i < BLOCK_ROWS; i++) lowers[i] = NAN;
  const knn_options *options = finder->nearest->options;
  if (options->group_rule == KNN_GROUP_ANY) return;
  for (size_t i = 0; i < count; i++)
    if (!knn_group_allows(options, finder->group, &finder->rows, first + i)) lowers[i] = NAN;
}

/* In eight lanes, so that it vectorises. */
static float lowest_of(const float *lowers) {
  float lanes[8];
  for (size_t l = 0; l < 8; l++) lanes[l] = INFINITY;
  for (size_t i = 0; i < BLOCK_ROWS; i += 8)
    for (size_t l = 0; l < 8; l++) lanes[l] = lowers[i + l] < lanes[l] ? lowers[i + l] : lanes[l];
  for (size_t l = 1; l < 8; l++) lanes[0] = lanes[l] < lanes[0] ? lanes[l] : lanes[0];
  return lanes[0];
}

static void bound_task(void *job, size_t item, int worker) {
  (void)worker;
  const knn_finder *finder = job;
  size_t end = knn_min((item + 1) * finder->task_rows, finder->count);
  for (size_t at = item * finder->task_rows; at < end; at += BLOCK_ROWS) {
    bound_block(finder, finder->first + at, knn_min(BLOCK_ROWS, end - at), finder->lowers + at);
    finder->lowest[at / BLOCK_ROWS] = lowest_of(finder->lowers + at);
  }
}

static bool bound_round(knn_finder *finder) {
  size_t row_bytes =
      sizeof(knn_terms) + (finder->basis.width  ? finder->basis.width
                           : finder->full.bytes ? finder->full.stride
                                                : knn_shape_bytes(finder->rows.shape));
  finder->task_rows = knn_round_up(knn_divide_up(TASK_BYTES, row_bytes), BLOCK_ROWS);
  return knn_parallel(finder->refiner.ctx, knn_divide_up(finder->count, finder->task_rows),
                      NANOSECONDS_PER_BYTE * (double)(finder->count * row_bytes), bound_task,
                      finder);
}

static float reach_key(const knn_finder *finder) {
  return knn_coder_key(&finder->coder, finder->nearest->reach);
}

/* Candidates that only a sketch has let through are first tested by their full codes. */
static void settle(knn_finder *finder, knn_candidate *candidates, size_t count) {
  const knn_codes *full = &finder->full;
  for (size_t i = 0; finder->basis.width && i < count; i++) {
    if (i + 4 < count) {
      knn_prefetch(knn_codes_row(full, candidates[i + 4].position), full->stride);
      __builtin_prefetch(knn_codes_terms(full, candidates[i + 4].position));
    }
    uint32_t position = candidates[i].position;
    candidates[i].lower =
        lower_of(KNN_FORM_EUCLIDEAN, score_of(&finder->coder, &finder->point, full, position),
                 &finder->point.terms, knn_codes_terms(full, position));
  }
  count = knn_candidates_within(candidates, count, reach_key(finder));
  knn_refine(&finder->refiner, candidates, count, finder->nearest);
}

/* Settles the round's rows whose bounds are within both `limit` and the reach. */
static void sweep(knn_finder *finder, float limit) {
  knn_candidate candidates[MOST_CANDIDATES + BLOCK_ROWS];
  size_t count = 0;
  limit = fminf(limit, reach_key(finder));
  for (size_t block = 0; block * BLOCK_ROWS < finder->count; block++) {
    if (finder->lowest[block] > limit) continue;
    for (size_t at = block * BLOCK_ROWS; at < (block + 1) * BLOCK_ROWS; at++) {
      if (!(finder->lowers[at] <= limit)) continue;
      candidates[count++] = (knn_candidate){finder->lowers[at], (uint32_t)(finder->first + at)};
      finder->lowers[at] = NAN;
    }
    if (count < MOST_CANDIDATES) continue;
    if (!knn_poll(finder->refiner.ctx, 0)) return;
    settle(finder, candidates, count);
    count = 0;
    limit = fminf(limit, reach_key(finder));
  }
  settle(finder, candidates, count);
}

/* A limit that a few times k of the round's rows are within, or all of them. */
static float likely_limit(const knn_finder *finder) {
  size_t blocks = knn_divide_up(finder->count, BLOCK_ROWS);
  size_t wanted = 2 * finder->nearest->limit + 2;
  if (wanted > knn_min(blocks, MOST_CANDIDATES)) return INFINITY;
  knn_options any = knn_default_options();
  knn_neighbour items[MOST_CANDIDATES];
  knn_nearest lowest = knn_nearest_start(&any, KNN_NO_ROW, items, wanted);
  for (size_t block = 0; block < blocks; block++)
    knn_nearest_offer(&lowest, finder->lowest[block], (uint32_t)block);
  return (float)lowest.reach;
}

bool knn_finder_run(knn_context *ctx, knn_finder *finder, size_t memory, knn_type type,
                    const void *vector, uint32_t group, knn_nearest *nearest) {
  finder->refiner.ctx = ctx;
  finder->nearest = nearest;
  finder->group = group;
  if (!improve(ctx, finder, memory)) return false;
  knn_probe_set(&finder->refiner.probe, type, vector);
  if (finder->full.bytes) code_point(finder);
  for (finder->first = 0; finder->first < finder->rows.count; finder->first += ROUND_ROWS) {
    finder->count = knn_min(ROUND_ROWS, finder->rows.count - finder->first);
    if (!bound_round(finder)) return false;
    float limit = likely_limit(finder);
    sweep(finder, limit);
    if (limit < reach_key(finder)) sweep(finder, INFINITY);
  }
  return knn_ok(ctx);
}

void knn_finder_close(knn_finder *finder) {
  if (!finder) return;
  knn_coder_free(&finder->coder);
  knn_basis_free(&finder->basis);
  knn_codes_free(&finder->full);
  knn_codes_free(&finder->sketches);
  knn_probe_free(&finder->refiner.probe);
  knn_free(finder->lowers);
  knn_free(finder->lowest);
  knn_free(finder->placed);
  knn_free(finder->sketched);
  knn_free(finder->point.codes);
  knn_free(finder->point_sketch.codes);
  knn_free(finder);
}
