#include "scan/sketching.h"

#include <math.h>

#include "base/memory.h"
#include "base/nearest.h"
#include "base/random.h"

#define FEWEST_DIMENSIONS ((size_t)96)
#define MOST_DIMENSIONS ((size_t)8192)
#define WIDEST ((size_t)256)
#define SAMPLE_ROWS ((size_t)1536)
#define TRIAL_ROWS ((size_t)64)
#define TRIAL_RANK ((size_t)4)

/* Costs, in bytes of a tile's multiply: a float multiply, and checking a pair that passes. */
#define FLOAT_COST 5.0
#define PASS_COST 4000.0
#define PASS_COST_PER_DIMENSION 8.0

/* A reach is loose for much of a scan, and either end of a pair can keep it. */
#define LOOSENESS 4.0

typedef struct study {
  knn_context *ctx;
  const knn_coder *coder;
  const knn_problem *problem;
  float *placed;      /* TRIAL_ROWS of R, then SAMPLE_ROWS of S */
  float *coordinates; /* of the same rows */
  knn_basis found;
} study;

static const float *placed_row(const study *work, size_t i) {
  return work->placed + i * work->coder->padded;
}

/* Rows too long for float sums are left as zeros. */
static void place_sample(study *work, const knn_rows *rows, size_t first, size_t count,
                         const char *purpose) {
  const knn_coder *coder = work->coder;
  knn_random random = knn_random_start(0, purpose);
  knn_probe probe;
  knn_probe_init(work->ctx, &probe, coder->kernel, coder->metric, coder->shape);
  for (size_t i = first; i < first + count && knn_poll(work->ctx, 0); i++) {
    float *placed = work->placed + i * coder->padded;
    knn_probe_set(&probe, rows->shape.type, knn_row(rows, knn_random_below(&random, rows->count)));
    knn_coder_place(coder, &probe, placed);
    if (coder->kernel->squares(placed, coder->padded) > 0x1p40)
      memset(placed, 0, coder->padded * sizeof *placed);
  }
  knn_probe_free(&probe);
}

/* With variance spread over D directions, two rows' squared cosine averages 1 / D. */
static bool has_structure(const study *work, size_t count) {
  size_t padded = work->coder->padded;
  double products = 0;
  double lengths = 0;
  for (size_t i = 0; i + 1 < count; i++) {
    const float *a = placed_row(work, i);
    const float *b = placed_row(work, i + 1);
    double product = 0;
    for (size_t j = 0; j < padded; j++) product += a[j] * b[j];
    double squares = work->coder->kernel->squares(a, padded);
    if (!memcmp(a, b, padded * sizeof *a)) continue;
    products += product * product;
    lengths += squares * work->coder->kernel->squares(b, padded);
  }
  return products * (double)padded > 4 * lengths;
}

/* Estimates the squared key of a trial row's k-th nearest in all of S from its nearest few in the
 * sample, taking the count of rows within a distance to grow as a power of it. */
static double estimate_reach(const study *work, size_t trial, knn_probe *probe) {
  const knn_problem *problem = work->problem;
  knn_options options = knn_default_options();
  options.min_distance = 0x1p-100; /* the row itself may be in the sample */
  knn_neighbour items[8 * TRIAL_RANK];
  knn_nearest nearest = knn_nearest_start(&options, KNN_NO_ROW, items, 8 * TRIAL_RANK);
  knn_probe_set(probe, KNN_F32, placed_row(work, trial));
  for (size_t i = 0; i < SAMPLE_ROWS; i++)
    knn_nearest_offer(&nearest, knn_measure(probe, placed_row(work, TRIAL_ROWS + i)), (uint32_t)i);
  if (knn_nearest_finish(work->ctx, 0, &nearest) < nearest.limit) return INFINITY;
  double near = items[TRIAL_RANK - 1].distance;
  double far = items[8 * TRIAL_RANK - 1].distance;
  double rank =
      LOOSENESS * (double)knn_list_limit(problem) * SAMPLE_ROWS / (double)problem->s.count;
  double reach = near * pow(far / near, log(rank / TRIAL_RANK) / log(8));
  reach = fmin(reach, 1.02 * knn_coder_key(work->coder, problem->options.radius));
  return reach * reach;
}

/* Adds to passes[w] the sampled rows whose sketch of w + 1 steps is within the trial row's reach.
 */
static void count_passes(const study *work, size_t trial, double reach, size_t *passes) {
  const knn_kernel *kernel = work->coder->kernel;
  size_t width = work->found.width;
  const float *x = work->coordinates + trial * width;
  double x_squares = kernel->squares(placed_row(work, trial), work->coder->padded);
  for (size_t i = TRIAL_ROWS; i < TRIAL_ROWS + SAMPLE_ROWS; i++) {
    const float *y = work->coordinates + i * width;
    double x_rest = x_squares;
    double y_rest = NAN;
    double apart = 0;
    for (size_t at = 0; at < width; at += KNN_FLOAT_STEP) {
      float gaps[KNN_FLOAT_STEP];
      for (size_t j = 0; j < KNN_FLOAT_STEP; j++) gaps[j] = x[at + j] - y[at + j];
      apart += kernel->squares(gaps, KNN_FLOAT_STEP);
      if (apart > reach) break;
      if (!at) y_rest = kernel->squares(placed_row(work, i), work->coder->padded);
      x_rest -= kernel->squares(x + at, KNN_FLOAT_STEP);
      y_rest -= kernel->squares(y + at, KNN_FLOAT_STEP);
      double gap = sqrt(fmax(x_rest, 0)) - sqrt(fmax(y_rest, 0));
      passes[at / KNN_FLOAT_STEP] += apart + gap * gap <= reach;
    }
  }
}

static size_t cheapest_width(const study *work, double pairs, double rows) {
  const knn_coder *coder = work->coder;
  size_t passes[WIDEST / KNN_FLOAT_STEP] = {0};
  knn_probe probe;
  knn_probe_init(work->ctx, &probe, coder->kernel, KNN_L2, (knn_shape){KNN_F32, coder->padded});
  for (size_t trial = 0; trial < TRIAL_ROWS && knn_poll(work->ctx, 0); trial++)
    count_passes(work, trial, estimate_reach(work, trial, &probe), passes);
  knn_probe_free(&probe);

  double dimensions = (double)coder->shape.dimensions;
  double per_pass =
      (PASS_COST + PASS_COST_PER_DIMENSION * dimensions) * 0.0025 / coder->kernel->pace;
  double least = 0.85 * dimensions;
  size_t best = 0;
  for (size_t width = KNN_FLOAT_STEP; width <= work->found.width; width += KNN_FLOAT_STEP) {
    double share = (double)passes[width / KNN_FLOAT_STEP - 1] / (TRIAL_ROWS * SAMPLE_ROWS);
    double cost = (double)width * (1 + FLOAT_COST * dimensions * rows / pairs) +
                  share * fmax(per_pass, 2 * dimensions);
    if (cost >= least) continue;
    least = cost;
    best = width;
  }
  return best;
}

bool knn_sketching_choose(knn_context *ctx, knn_basis *basis, const knn_coder *coder,
                          const knn_problem *problem, double pairs) {
  *basis = (knn_basis){0};
  size_t dimensions = coder->shape.dimensions;
  size_t widest = knn_min(knn_round_up(dimensions / 4, 2 * KNN_FLOAT_STEP), WIDEST);
  double rows = (double)(problem->s.count + (problem->same ? 0 : problem->r.count));
  /* The study must be a small part of the scan that it might save, and the sketches at most half.
   */
  double studying = 16 * (double)(SAMPLE_ROWS * widest) * FLOAT_COST * 5;
  if (coder->form != KNN_FORM_EUCLIDEAN || dimensions < FEWEST_DIMENSIONS ||
      dimensions > MOST_DIMENSIONS || pairs < studying / 4 ||
      pairs < 2 * FLOAT_COST * KNN_FLOAT_STEP * rows)
    return true;

  size_t count = TRIAL_ROWS + SAMPLE_ROWS;
  study work = {ctx,
                coder,
                problem,
                knn_alloc(ctx, count * coder->padded, sizeof(float)),
                knn_alloc(ctx, count * widest, sizeof(float)),
                {0}};
  place_sample(&work, &problem->s, 0, 4 * TRIAL_ROWS, "structure");
  if (knn_ok(ctx) && has_structure(&work, 4 * TRIAL_ROWS)) {
    place_sample(&work, &problem->r, 0, TRIAL_ROWS, "trials");
    place_sample(&work, &problem->s, TRIAL_ROWS, SAMPLE_ROWS, "directions");
    if (knn_basis_find(ctx, &work.found, coder, placed_row(&work, TRIAL_ROWS), SAMPLE_ROWS,
                       widest) &&
        knn_basis_apply(ctx, &work.found, coder->kernel, work.placed, count, work.coordinates)) {
      size_t width = cheapest_width(&work, pairs, rows);
      if (width && knn_ok(ctx)) knn_basis_trim(ctx, basis, coder->kernel, &work.found, width);
    }
  }
  knn_basis_free(&work.found);
  knn_free(work.placed);
  knn_free(work.coordinates);
  return knn_ok(ctx);
}
