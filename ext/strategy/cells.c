#include "strategy/cells.h"

#include "base/memory.h"
#include "base/random.h"

#define TRAINING_ROWS_PER_CELL ((size_t)20)
#define TRAINING_ROUNDS 4
#define ROWS_PER_TASK (8 * KNN_TILE_ROWS)

typedef struct routing {
  knn_cells *cells;
  const knn_codes *codes;
  knn_span rows;
  size_t probes; /* 0 to rank instead */
  uint32_t *out;
} routing;

static void read_keys(void *argument, size_t i, float *keys, uint32_t *numbers) {
  const routing *job = argument;
  const knn_kernel *kernel = job->cells->scan->coder.kernel;
  size_t padded = job->cells->centres.padded;
  if (!job->probes) {
    job->out[i] = (uint32_t)kernel->count_within(keys, padded, keys[job->out[i]]);
    return;
  }
  kernel->smallest(keys, padded, job->probes, numbers);
  memcpy(job->out + i * job->probes, numbers, job->probes * sizeof *numbers);
}

static void route_task(void *argument, size_t item, int worker) {
  routing part = *(const routing *)argument;
  knn_cells *cells = part.cells;
  size_t first = item * ROWS_PER_TASK;
  part.rows = knn_span_part(part.rows, first, knn_min(ROWS_PER_TASK, part.rows.count - first));
  part.out += first * knn_max(part.probes, 1);
  knn_rank(cells->scan->ctx, worker, &cells->workers[worker].ranker, &cells->scan->coder,
           &cells->centres, part.codes, part.rows, read_keys, &part);
}

bool knn_cells_route(knn_cells *cells, const knn_codes *codes, knn_span rows, size_t probes,
                     uint32_t *routes) {
  routing job = {cells, codes, rows, probes, routes};
  double time = (double)(rows.count * cells->centres.padded) * knn_scan_pace(cells->scan);
  return knn_parallel(cells->scan->ctx, knn_divide_up(rows.count, ROWS_PER_TASK), time, route_task,
                      &job);
}

bool knn_cells_rank(knn_cells *cells, const knn_codes *codes, knn_span rows, uint32_t *targets) {
  return knn_cells_route(cells, codes, rows, 0, targets);
}

typedef struct averaging {
  knn_cells *cells;
  knn_span rows;
  knn_codes centres;
} averaging;

/* Moves a centre to its members' mean. A cell with none starts again from some row. */
static void average_cell(void *argument, size_t cell, int worker) {
  (void)worker;
  averaging *job = argument;
  const knn_scan *scan = job->cells->scan;
  const knn_codes *codes = knn_scan_s_codes(scan);
  size_t padded = knn_round_up(codes->stride, KNN_FLOAT_STEP);
  float *mean = knn_alloc(scan->ctx, padded, sizeof(float) + 1);
  if (!mean) return;
  knn_span members = knn_cells_members(job->cells, cell);
  if (!members.count) members = knn_span_part(job->rows, knn_mix(cell) % job->rows.count, 1);
  for (size_t i = 0; i < members.count; i++) {
    size_t row = knn_span_row(members, i);
    if (i + 4 < members.count)
      knn_prefetch(knn_codes_row(codes, knn_span_row(members, i + 4)), codes->stride);
    const int8_t *values = knn_codes_row(codes, row);
    float weight = knn_codes_terms(codes, row)->scale / (float)members.count;
    for (size_t j = 0; j < codes->stride; j++) mean[j] += weight * (float)values[j];
  }
  int8_t *rounded = (int8_t *)(mean + padded);
  const knn_kernel *kernel = scan->coder.kernel;
  *knn_codes_terms(&job->centres, cell) =
      kernel->quantise(mean, padded, kernel->code_limit, rounded);
  memcpy(knn_codes_row(&job->centres, cell), rounded, codes->stride);

  knn_free(mean);
}

static bool move_centres(knn_cells *cells, knn_span rows) {
  const knn_scan *scan = cells->scan;
  size_t stride = knn_scan_s_codes(scan)->stride;
  averaging job = {cells, rows, {0}};
  bool ok = knn_codes_reset(scan->ctx, &job.centres, 0, cells->count, stride) &&
            knn_parallel(scan->ctx, cells->count, 0.5 * (double)(rows.count * stride), average_cell,
                         &job) &&
            knn_targets_set(scan->ctx, &cells->centres, &scan->coder, &job.centres,
                            (knn_span){NULL, 0, cells->count}, false);
  knn_codes_free(&job.centres);
  return ok;
}

/* One round of Lloyd's algorithm on these rows. */
static bool refit(knn_cells *cells, knn_span rows, uint32_t *chosen) {
  if (!knn_cells_route(cells, knn_scan_s_codes(cells->scan), rows, 1, chosen)) return false;
  knn_bucket_rows(rows, chosen, 1, cells->count, cells->starts, cells->members);
  return move_centres(cells, rows);
}

static size_t training_rows(size_t rows, size_t count) {
  return knn_min(rows, TRAINING_ROWS_PER_CELL * count);
}

double knn_cells_pairs(size_t rows, size_t count) {
  return (double)count * (double)(rows + TRAINING_ROUNDS * training_rows(rows, count));
}

static bool train(knn_cells *cells, knn_span useful, uint32_t *chosen) {
  size_t count = training_rows(useful.count, cells->count);
  uint32_t *sample = knn_alloc(cells->scan->ctx, count, sizeof *sample);
  if (!sample) return false;
  knn_random random = knn_random_start(cells->scan->problem->options.seed, "cells");
  knn_random_sample(&random, useful.count, count, sample);
  for (size_t i = 0; i < count; i++) sample[i] = knn_span_row(useful, sample[i]);
  for (size_t cell = 0; cell < cells->count; cell++) {
    cells->members[cell] = sample[cell * count / cells->count];
    cells->starts[cell + 1] = cell + 1;
  }
  knn_span rows = {sample, 0, count};
  bool ok = move_centres(cells, rows);
  for (int round = 0; ok && round < TRAINING_ROUNDS; round++) ok = refit(cells, rows, chosen);
  knn_free(sample);
  return ok;
}

bool knn_cells_build(knn_cells *cells, const knn_scan *scan, knn_span useful, size_t count) {
  knn_context *ctx = scan->ctx;

  *cells = (knn_cells){.scan = scan,
                       .count = count,
                       .homes = knn_alloc(ctx, scan->problem->s.count, sizeof(uint32_t)),
                       .members = knn_alloc(ctx, useful.count, sizeof(uint32_t)),
                       .starts = knn_alloc(ctx, count + 1, sizeof(size_t)),
                       .workers = knn_alloc(ctx, (size_t)ctx->threads, sizeof(knn_cells_worker))};
  if (!knn_ok(ctx)) return false;

  /* The last round takes every row, so each centre ends as the true mean of its cell. */
  if (!train(cells, useful, cells->homes) || !refit(cells, useful, cells->homes)) return false;
  for (size_t cell = 0; cell < count; cell++) {
    for (size_t i = cells->starts[cell]; i < cells->starts[cell + 1]; i++)
      cells->homes[cells->members[i]] = (uint32_t)cell;
    if (scan->coder.form == KNN_FORM_INNER) cells->centres.offsets[cell] = 0;
  }
  return true;
}

void knn_cells_free(knn_cells *cells) {
  for (int i = 0; cells->workers && i < cells->scan->ctx->threads; i++) {
    knn_ranker_free(&cells->workers[i].ranker);
    knn_targets_free(&cells->workers[i].targets);
  }
  knn_free(cells->workers);
  knn_targets_free(&cells->centres);
  knn_free(cells->homes);
  knn_free(cells->members);
  knn_free(cells->starts);
  *cells = (knn_cells){0};
}
