#include "strategy/projection.h"

#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "scan/measure.h"

#define ELEMENTS_PER_TASK ((size_t)1 << 16)

typedef struct projector {
  knn_probe direction;
  const knn_rows *rows;
  size_t task_rows;
  double *projections;
} projector;

static bool draw_direction(knn_context *ctx, const knn_options *options, knn_shape shape,
                           knn_probe *direction) {
  const knn_kernel *kernel = knn_kernel_pick(ctx, options->kernel, 0);
  double *values = knn_alloc(ctx, shape.dimensions, sizeof *values);
  knn_metric metric = options->metric == KNN_COSINE ? KNN_COSINE : KNN_DOT;
  if (kernel && values && knn_probe_init(ctx, direction, kernel, metric, shape)) {
    knn_random random = knn_random_start(options->seed, "projection");
    for (size_t i = 0; i < shape.dimensions; i++) values[i] = knn_random_gaussian(&random);
    knn_probe_set(direction, KNN_F64, values);
  }
  knn_free(values);
  return knn_ok(ctx);
}

/* By way of a distance, because those have the same bits on every kernel. */
static double project_row(const knn_probe *direction, const void *row) {
  double distance = knn_measure(direction, row);
  return direction->metric == KNN_COSINE ? (1 - distance) * sqrt(direction->squares) : 0 - distance;
}

static void project_task(void *argument, size_t item, int worker) {
  (void)worker;
  const projector *job = argument;
  size_t end = knn_min((item + 1) * job->task_rows, job->rows->count);
  for (size_t row = item * job->task_rows; row < end; row++)
    job->projections[row] = project_row(&job->direction, knn_row(job->rows, row));
}

bool knn_project(knn_context *ctx, const knn_options *options, const knn_rows *rows,
                 double *projections) {
  size_t row_cost = rows->shape.dimensions + 16;
  projector job = {{0}, rows, knn_divide_up(ELEMENTS_PER_TASK, row_cost), projections};
  if (draw_direction(ctx, options, rows->shape, &job.direction))
    knn_parallel(ctx, knn_divide_up(rows->count, job.task_rows),
                 0.3 * (double)(rows->count * row_cost), project_task, &job);
  knn_probe_free(&job.direction);
  return knn_ok(ctx);
}
