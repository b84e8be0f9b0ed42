#include "scan/coder.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/sort.h"
#include "scan/bounds.h"

#define SAMPLE_ROWS ((size_t)512)
#define SAMPLE_ELEMENTS ((size_t)1 << 20)

/* A sampled row this many times the median one's size takes no part in the fit. */
#define OUTLIER_RATIO 16

/* With no more gain than this, LEAST_ERROR also covers underflow in the reported distance. */
#define LARGEST_GAIN 0x1p400

/* The allowances in the proof: for what is too small to code, for the rounding of the error's own
 * sum, and for every rounding that is relative to the row's length. */
#define LEAST_ERROR 0x1p-39F
#define ERROR_GROWTH (1 + 0x1p-8F)
#define LENGTH_SHARE 0x1p-18F

#define BYTE_RANGE 255
#define NARROWING 1.25
#define NARROWINGS 8

static double unit_factor(const knn_probe *probe) {
  return probe->metric == KNN_COSINE ? 1 / sqrt(probe->squares) : 1;
}

static double largest_magnitude(const knn_probe *probe) {
  double largest = 0;
  for (size_t i = 0; i < probe->shape.dimensions; i++)
    largest = fabs(probe->values[i]) > largest ? fabs(probe->values[i]) : largest;
  return largest * unit_factor(probe);
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Picks the sample, and returns the size of a typical row that is not zero. */
static double choose_sample(const knn_rows *rows, knn_probe *probe, uint32_t *sample,
                            size_t *count) {
  double sizes[SAMPLE_ROWS];
  double sorted[SAMPLE_ROWS];
  knn_random random = knn_random_start(0, "coder");
  knn_random_sample(&random, rows->count, *count, sample);
  size_t nonzero = 0;
  for (size_t i = 0; i < *count; i++) {
    knn_probe_set(probe, rows->shape.type, knn_row(rows, sample[i]));
    sizes[i] = largest_magnitude(probe);
    if (sizes[i] > 0) sorted[nonzero++] = sizes[i];
  }
  if (!nonzero) return 1;
  qsort(sorted, nonzero, sizeof *sorted, compare_doubles);
  double typical = sorted[nonzero / 2];
  size_t kept = 0;
  for (size_t i = 0; i < *count; i++)
    if (sizes[i] <= OUTLIER_RATIO * typical) sample[kept++] = sample[i];
  *count = kept;
  return typical;
}

static void centre_on_mean(knn_coder *coder, const knn_rows *rows, knn_probe *probe,
                           const uint32_t *sample, size_t count) {
  for (size_t i = 0; i < count; i++) {
    knn_probe_set(probe, rows->shape.type, knn_row(rows, sample[i]));
    double weight = unit_factor(probe) / (double)count;
    for (size_t j = 0; j < rows->shape.dimensions; j++)
      coder->centre[j] += probe->values[j] * weight;
  }
}

/* Absolute differences need one scale for all rows: the widest column fills a byte. */
static void fit_byte_range(knn_coder *coder, const knn_rows *rows, knn_probe *probe,
                           const uint32_t *sample, size_t count) {
  double widest = 0;
  for (size_t j = 0; j < rows->shape.dimensions; j++) coder->centre[j] = INFINITY;
  for (int pass = 0; pass < 2; pass++) {
    for (size_t i = 0; i < count; i++) {
      knn_probe_set(probe, rows->shape.type, knn_row(rows, sample[i]));
      for (size_t j = 0; j < rows->shape.dimensions; j++) {
        double above = probe->values[j] - coder->centre[j];
        if (above < 0) coder->centre[j] = probe->values[j];
        if (above > widest) widest = above;
      }
    }
  }
  if (widest > 0) coder->gain = fmin(BYTE_RANGE / widest, LARGEST_GAIN);
}

/* What the sample loses to its codes, in the units of the distance. */
static double sample_error(const knn_coder *coder, const knn_rows *rows, knn_probe *probe,
                           knn_span sample, float *placed) {
  double error = 0;
  for (size_t i = 0; i < sample.count; i++) {
    knn_probe_set(probe, rows->shape.type, knn_row(rows, knn_span_row(sample, i)));
    error += knn_coder_encode(coder, probe, placed, (int8_t *)(placed + coder->padded)).error;
  }
  return error / coder->gain;
}

/* With long tails, finer steps gain more than the few values that they clamp lose. */
static void narrow_byte_range(knn_context *ctx, knn_coder *coder, const knn_rows *rows,
                              knn_probe *probe, knn_span sample) {
  size_t dimensions = rows->shape.dimensions;
  knn_coder mean = {.centre = knn_alloc(ctx, dimensions, sizeof(double))};
  knn_coder trial = *coder;
  trial.centre = knn_alloc(ctx, dimensions, sizeof(double));
  float *placed = knn_alloc(ctx, coder->padded, sizeof(float) + 1);
  if (knn_ok(ctx)) {
    centre_on_mean(&mean, rows, probe, sample.order, sample.count);
    double least = sample_error(coder, rows, probe, sample, placed);
    for (int i = 0; i < NARROWINGS && (trial.gain *= NARROWING) < LARGEST_GAIN; i++) {
      for (size_t j = 0; j < dimensions; j++)
        trial.centre[j] = fmax(coder->centre[j], mean.centre[j] - BYTE_RANGE / trial.gain / 2);
      double error = sample_error(&trial, rows, probe, sample, placed);
      if (error >= least) break;
      least = error;
      coder->gain = trial.gain;
      memcpy(coder->centre, trial.centre, dimensions * sizeof(double));
    }
  }
  knn_free(mean.centre);
  knn_free(trial.centre);
  knn_free(placed);
}

static knn_form form_of(knn_metric metric) {
  switch (metric) {
  case KNN_DOT: return KNN_FORM_INNER;
  case KNN_L1: return KNN_FORM_ABSOLUTE;
  case KNN_HAMMING: return KNN_FORM_BITS;
  default: return KNN_FORM_EUCLIDEAN;
  }
}

bool knn_coder_fit(knn_context *ctx, knn_coder *coder, const knn_kernel *kernel, knn_metric metric,
                   const knn_rows *rows) {
  size_t dimensions = rows->shape.dimensions;
  *coder = (knn_coder){.kernel = kernel,
                       .metric = metric,
                       .shape = rows->shape,
                       .form = form_of(metric),
                       .padded = knn_round_up(dimensions, KNN_FLOAT_STEP),
                       .gain = 1,
                       .least_error = LEAST_ERROR};
  if (metric == KNN_HAMMING) return true;
  /* 1 - cos is off by a few units in the last place of 1, and the key is its root. */
  if (metric == KNN_COSINE) coder->least_error = sqrtf((float)(dimensions + 400) * 0x1p-53F);
  coder->centre = knn_alloc(ctx, dimensions, sizeof *coder->centre);
  knn_probe probe;
  if (knn_probe_init(ctx, &probe, kernel, metric, rows->shape) && coder->centre) {
    uint32_t sample[SAMPLE_ROWS];
    size_t count = knn_min(knn_min(SAMPLE_ROWS, SAMPLE_ELEMENTS / dimensions), rows->count / 4 + 1);
    double typical = choose_sample(rows, &probe, sample, &count);
    if (metric != KNN_COSINE) coder->gain = fmin(ldexp(1, -ilogb(typical)), LARGEST_GAIN);
    if (coder->form == KNN_FORM_EUCLIDEAN) centre_on_mean(coder, rows, &probe, sample, count);
    if (coder->form == KNN_FORM_ABSOLUTE) {
      fit_byte_range(coder, rows, &probe, sample, count);
      narrow_byte_range(ctx, coder, rows, &probe, (knn_span){sample, 0, count});
    }
  }
  knn_probe_free(&probe);
  return knn_ok(ctx);
}

void knn_coder_free(knn_coder *coder) {
  knn_free(coder->centre);
  coder->centre = NULL;
}

size_t knn_coder_stride(const knn_coder *coder) {
  return knn_round_up(knn_code_bytes(coder->shape), knn_group_bytes(coder->form));
}

float knn_coder_key(const knn_coder *coder, double distance) {
  if (coder->metric == KNN_COSINE && distance > 0) return (float)sqrt(2 * distance);
  return (float)(distance * coder->gain * (coder->metric == KNN_DOT ? coder->gain : 1));
}

void knn_coder_place(const knn_coder *coder, const knn_probe *probe, float *placed) {
  size_t dimensions = coder->shape.dimensions;
  coder->kernel->centre(probe->values, unit_factor(probe), coder->centre, coder->gain, dimensions,
                        placed);
  memset(placed + dimensions, 0, (coder->padded - dimensions) * sizeof *placed);
}

knn_terms knn_coder_round(const knn_coder *coder, const float *values, size_t count, float doubt,
                          int8_t *codes) {
  knn_terms terms = coder->kernel->quantise(values, count, coder->kernel->code_limit, codes);
  float length = sqrtf(terms.norm);
  terms.error = (terms.error + doubt) * ERROR_GROWTH + length * LENGTH_SHARE + coder->least_error;
  if (coder->form == KNN_FORM_INNER)
    terms.norm = length * (1 + LENGTH_SHARE) + terms.error / 2;
  else
    terms.norm *= 1 - KNN_NORM_SLACK;
  return terms;
}

knn_terms knn_coder_encode(const knn_coder *coder, const knn_probe *probe, float *placed,
                           int8_t *codes) {
  if (coder->form == KNN_FORM_BITS) {
    memset(codes, 0, knn_coder_stride(coder));
    memcpy(codes, probe->values, knn_shape_bytes(coder->shape));
    return (knn_terms){.scale = 1};
  }
  knn_coder_place(coder, probe, placed);
  if (coder->form != KNN_FORM_ABSOLUTE)
    return knn_coder_round(coder, placed, coder->padded, 0, codes);
  knn_terms terms = coder->kernel->clamp(placed, coder->padded, codes);
  terms.error = terms.error * ERROR_GROWTH + (float)terms.sum * LENGTH_SHARE + LEAST_ERROR;
  return terms;
}
