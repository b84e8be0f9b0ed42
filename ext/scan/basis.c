#include "scan/basis.h"

#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"

#define POWER_STEPS 2
#define UNIT_ROUNDING 0x1p-24F

typedef struct product_job {
  const knn_kernel *kernel;
  const float *a, *b;
  size_t down, across, depth, width;
  float *out;
} product_job;

static void multiply_rows(void *argument, size_t item, int worker) {
  (void)worker;
  const product_job *job = argument;
  size_t row = item * KNN_MATRIX_ROWS;
  job->kernel->multiply(job->a + row * job->down, job->down, job->across, job->depth, job->b,
                        job->width, job->out + row * job->width);
}

static bool multiply(knn_context *ctx, size_t rows, product_job job) {
  double time = 4 * job.kernel->pace * (double)(rows * job.depth * job.width);
  return knn_parallel(ctx, rows / KNN_MATRIX_ROWS, time, multiply_rows, &job);
}

bool knn_basis_apply(knn_context *ctx, const knn_basis *basis, const knn_kernel *kernel,
                     const float *placed, size_t count, float *coordinates) {
  return multiply(ctx, count,
                  (product_job){kernel, placed, basis->matrix, basis->depth, 1, basis->depth,
                                basis->width, coordinates});
}

static double inner(const knn_kernel *kernel, const double *a, const double *b, size_t count) {
  return kernel->sums(KNN_DOT, (knn_shape){KNN_F64, count}, a, b).main;
}

/* Removes from `column` its parts along the `count` columns before it, and scales it to length 1.
 * Returns the share of its squared length that was left. */
static double orthonormalise_one(const knn_kernel *kernel, double *column, size_t count,
                                 size_t depth) {
  double before = inner(kernel, column, column, depth);
  for (const double *other = column - count * depth; other < column; other += depth) {
    double along = inner(kernel, column, other, depth);
    for (size_t i = 0; i < depth; i++) column[i] -= along * other[i];
  }
  double after = inner(kernel, column, column, depth);
  if (after == 0) return 0;
  double factor = 1 / sqrt(after);
  for (size_t i = 0; i < depth; i++) column[i] *= factor;
  return after / before;
}

/* Gram-Schmidt on the first `count` columns. One that depends on the others is drawn afresh. */
static bool orthonormalise(knn_context *ctx, const knn_kernel *kernel, knn_basis *basis,
                           size_t count) {
  size_t depth = basis->depth;
  double *columns = knn_alloc(ctx, count * depth, sizeof *columns);
  knn_random random = knn_random_start(0, "orthonormalise");
  for (size_t j = 0; j < count && knn_poll(ctx, 0); j++) {
    double *column = columns + j * depth;
    for (size_t i = 0; i < depth; i++) column[i] = basis->matrix[i * basis->width + j];
    while (!(orthonormalise_one(kernel, column, j, depth) > 1e-14))
      for (size_t i = 0; i < depth; i++) column[i] = knn_random_gaussian(&random);
    for (size_t i = 0; i < depth; i++) basis->matrix[i * basis->width + j] = (float)column[i];
  }
  knn_free(columns);
  return knn_ok(ctx);
}

static bool random_basis(knn_context *ctx, knn_basis *basis, size_t depth, size_t width) {
  *basis = (knn_basis){width, depth, knn_alloc(ctx, depth * width, sizeof(float)), 0};
  knn_random random = knn_random_start(0, "basis");
  for (size_t i = 0; basis->matrix && i < depth * width; i++)
    basis->matrix[i] = (float)knn_random_below(&random, 1 << 16) - 0x1p15F;
  return basis->matrix != NULL;
}

/* Subspace iteration: the columns are multiplied by the sample's covariance, again and again. */
bool knn_basis_find(knn_context *ctx, knn_basis *basis, const knn_coder *coder, const float *placed,
                    size_t count, size_t width) {
  const knn_kernel *kernel = coder->kernel;
  size_t depth = coder->padded;
  float *coordinates = knn_alloc(ctx, count * width, sizeof *coordinates);
  bool ok = random_basis(ctx, basis, depth, width) && coordinates;
  for (int step = 0; ok && step < POWER_STEPS; step++)
    ok = knn_basis_apply(ctx, basis, kernel, placed, count, coordinates) &&
         multiply(
             ctx, depth,
             (product_job){kernel, placed, coordinates, 1, depth, count, width, basis->matrix}) &&
         orthonormalise(ctx, kernel, basis, width);
  knn_free(coordinates);
  return ok;
}

/* The Frobenius norm of (columns' products - identity), which bounds its largest eigenvalue. */
static bool measure_skew(knn_context *ctx, const knn_kernel *kernel, knn_basis *basis) {
  size_t depth = basis->depth;
  double *columns = knn_alloc(ctx, basis->width * depth, sizeof *columns);
  double squares = 0;
  for (size_t j = 0; j + 1 < basis->width && knn_poll(ctx, 0); j++) {
    for (size_t i = 0; i < depth; i++) columns[j * depth + i] = basis->matrix[i * basis->width + j];
    for (size_t other = 0; other <= j; other++) {
      double off =
          inner(kernel, columns + j * depth, columns + other * depth, depth) - (other == j);
      squares += 2 * off * off;
    }
  }
  knn_free(columns);
  basis->skew = (float)sqrt(squares) + UNIT_ROUNDING;
  return knn_ok(ctx);
}

/* A random rotation evens out the coordinates, which one scale per row then codes more finely. */
bool knn_basis_trim(knn_context *ctx, knn_basis *basis, const knn_kernel *kernel,
                    const knn_basis *found, size_t width) {
  size_t depth = found->depth;
  knn_basis rotation;
  *basis = (knn_basis){width, depth, knn_alloc(ctx, depth * width, sizeof(float)), 0};
  bool ok = random_basis(ctx, &rotation, width - 1, width) && basis->matrix &&
            orthonormalise(ctx, kernel, &rotation, width - 1);
  for (size_t i = 0; ok && i < width - 1; i++) rotation.matrix[i * width + width - 1] = 0;
  ok = ok &&
       multiply(ctx, depth,
                (product_job){kernel, found->matrix, rotation.matrix, found->width, 1, width - 1,
                              width, basis->matrix}) &&
       measure_skew(ctx, kernel, basis);
  knn_basis_free(&rotation);
  return ok;
}

void knn_basis_sketch(const knn_basis *basis, const knn_kernel *kernel, const float *placed,
                      float *sketches, float *doubts) {
  size_t depth = basis->depth;
  size_t width = basis->width;
  kernel->multiply(placed, depth, 1, depth, basis->matrix, width, sketches);
  /* How far, relative to its row's length, rounding and skew can move a sketch's coordinates. */
  double drift = 1.1 * (sqrt((double)width) * (double)(depth + 2) * UNIT_ROUNDING + basis->skew);
  for (size_t i = 0; i < KNN_MATRIX_ROWS; i++) {
    float *sketch = sketches + i * width;
    double whole = kernel->squares(placed + i * depth, depth);
    double rest = whole - kernel->squares(sketch, width);
    double unsure = (2 + drift) * drift * whole;
    double shortest = sqrt(fmax(rest - unsure, 0));
    double longest = sqrt(fmax(rest + unsure, 0));
    sketch[width - 1] = (float)((shortest + longest) / 2);
    doubts[i] = (float)(drift * sqrt(whole) + (longest - shortest) / 2);
    if (doubts[i] < 0x1p50F) continue;
    memset(sketch, 0, width * sizeof *sketch); /* it may have overflowed */
    doubts[i] = INFINITY;
  }
}

void knn_basis_free(knn_basis *basis) {
  knn_free(basis->matrix);
  *basis = (knn_basis){0};
}
