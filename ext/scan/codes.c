#include "scan/codes.h"

#include "base/memory.h"
#include "base/parallel.h"

#define TASK_ELEMENTS ((size_t)1 << 18)

typedef struct coding {
  knn_context *ctx;
  const knn_coder *coder;
  const knn_basis *basis;
  const knn_rows *rows;
  size_t first, end, task_rows;
  knn_codes *full, *sketches;
} coding;

typedef struct workspace {
  knn_probe probe;
  float *placed, *sketches;
  int8_t *codes;
} workspace;

bool knn_codes_reset(knn_context *ctx, knn_codes *codes, size_t first, size_t count,
                     size_t stride) {
  knn_codes_free(codes);
  count += KNN_TILE_ROWS;
  *codes =
      (knn_codes){first, stride, knn_alloc(ctx, count + knn_divide_up(KNN_LINE, stride), stride),
                  knn_alloc(ctx, count, sizeof(knn_terms))};
  return knn_ok(ctx);
}

static void code_rows(const coding *job, workspace *space, size_t first, size_t count) {
  const knn_coder *coder = job->coder;
  size_t width = job->basis->width;
  for (size_t i = 0; i < count; i++) {
    knn_probe_set(&space->probe, job->rows->shape.type, knn_row(job->rows, first + i));
    float *placed = space->placed + (width ? i * coder->padded : 0);
    *knn_codes_terms(job->full, first + i) =
        knn_coder_encode(coder, &space->probe, placed, space->codes);
    memcpy(knn_codes_row(job->full, first + i), space->codes, knn_coder_stride(coder));
  }
  if (!width) return;
  float doubts[KNN_MATRIX_ROWS];
  knn_basis_sketch(job->basis, coder->kernel, space->placed, space->sketches, doubts);
  for (size_t i = 0; i < count; i++)
    *knn_codes_terms(job->sketches, first + i) =
        knn_coder_round(coder, space->sketches + i * width, width, doubts[i],
                        knn_codes_row(job->sketches, first + i));
}

static void code_task(void *argument, size_t item, int worker) {
  (void)worker;
  const coding *job = argument;
  const knn_coder *coder = job->coder;
  size_t width = job->basis->width;
  workspace space = {
      .placed = knn_alloc(job->ctx, (width ? KNN_MATRIX_ROWS : 1) * coder->padded, sizeof(float)),
      .sketches = knn_alloc(job->ctx, KNN_MATRIX_ROWS * width, sizeof(float)),
      .codes = knn_alloc(job->ctx, coder->padded, 1)};
  knn_probe_init(job->ctx, &space.probe, coder->kernel, coder->metric, coder->shape);
  size_t first = job->first + item * job->task_rows;
  size_t end = knn_min(first + job->task_rows, job->end);
  for (; first < end && knn_ok(job->ctx); first += KNN_MATRIX_ROWS)
    code_rows(job, &space, first, knn_min(KNN_MATRIX_ROWS, end - first));
  knn_probe_free(&space.probe);
  knn_free(space.placed);
  knn_free(space.sketches);
  knn_free(space.codes);
}

static size_t full_stride(const knn_coder *coder, const knn_basis *basis) {
  return knn_round_up(knn_coder_stride(coder), basis->width ? KNN_LINE : 1);
}

bool knn_codes_make(knn_context *ctx, const knn_coder *coder, const knn_basis *basis,
                    const knn_rows *rows, size_t first, size_t count, knn_codes *full,
                    knn_codes *sketches) {
  return knn_codes_reset(ctx, full, first, count, full_stride(coder, basis)) &&
         (!basis->width || knn_codes_reset(ctx, sketches, first, count, basis->width)) &&
         knn_codes_fill(ctx, coder, basis, rows, first, count, full, sketches);
}

bool knn_codes_fill(knn_context *ctx, const knn_coder *coder, const knn_basis *basis,
                    const knn_rows *rows, size_t first, size_t count, knn_codes *full,
                    knn_codes *sketches) {
  size_t task_rows = knn_round_up(TASK_ELEMENTS / coder->padded, KNN_MATRIX_ROWS);
  coding job = {ctx, coder, basis, rows, first, first + count, task_rows, full, sketches};
  return knn_parallel(ctx, knn_divide_up(count, task_rows), 0.5 * (double)(count * coder->padded),
                      code_task, &job);
}

size_t knn_codes_row_bytes(const knn_coder *coder, const knn_basis *basis) {
  size_t sketch = basis->width ? basis->width + sizeof(knn_terms) : 0;
  return full_stride(coder, basis) + sizeof(knn_terms) + sketch;
}

void knn_codes_free(knn_codes *codes) {
  knn_free(codes->bytes);
  knn_free(codes->terms);
  *codes = (knn_codes){0};
}
