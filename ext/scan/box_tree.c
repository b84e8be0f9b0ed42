#include "scan/box_tree.h"

#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"

#define FARTHEST 0x1p50F
#define ROWS_PER_TASK ((size_t)4096)
#define ROWS_PER_POLL ((size_t)1 << 16)
#define SPREAD_SAMPLE ((size_t)16)

typedef struct building {
  knn_context *ctx;
  knn_box_tree *tree;
  const knn_rows *s;
  knn_span rows;
  size_t dimensions;
  float *placed;   /* by the span's row numbers */
  uint64_t *items; /* a sort key above such a number */
  size_t width;    /* of the nodes being split */
} building;

void knn_box_tree_place(const knn_coder *coder, const knn_probe *probe, float *placed) {
  knn_coder_place(coder, probe, placed);
  for (size_t j = 0; j < coder->shape.dimensions; j++)
    placed[j] = placed[j] > FARTHEST ? FARTHEST : placed[j] < -FARTHEST ? -FARTHEST : placed[j];
}

static void place_rows(void *argument, size_t item, int worker) {
  (void)worker;
  const building *job = argument;
  const knn_coder *coder = job->tree->coder;
  knn_probe probe;
  if (!knn_probe_init(job->ctx, &probe, coder->kernel, coder->metric, coder->shape)) return;
  float placed[KNN_TREE_DIMENSIONS];
  for (size_t i = item * ROWS_PER_TASK; i < knn_min((item + 1) * ROWS_PER_TASK, job->rows.count);
       i++) {
    knn_probe_set(&probe, job->s->shape.type, knn_row(job->s, knn_span_row(job->rows, i)));
    knn_box_tree_place(coder, &probe, placed);
    memcpy(job->placed + i * job->dimensions, placed, job->dimensions * sizeof *placed);
    job->items[i] = i;
  }
  knn_probe_free(&probe);
}

static const float *row_of(const building *job, uint64_t item) {
  return job->placed + (uint32_t)item * job->dimensions;
}

static size_t widest_dimension(const building *job, const uint64_t *items, size_t count) {
  float spreads[KNN_TREE_DIMENSIONS] = {0};
  const float *last = row_of(job, items[count - 1]);
  for (size_t i = 0; i < SPREAD_SAMPLE; i++) {
    const float *row = row_of(job, items[i * count / SPREAD_SAMPLE]);
    for (size_t j = 0; j < job->dimensions; j++) spreads[j] += fabsf(row[j] - last[j]);
    last = row_of(job, items[knn_mix(i + count) % count]);
  }
  size_t widest = 0;
  for (size_t j = 1; j < job->dimensions; j++) widest = spreads[j] > spreads[widest] ? j : widest;
  return widest;
}

static void split_node(const building *job, int worker, size_t first, size_t width) {
  uint64_t *items = job->items + first;
  size_t count = knn_min(width, job->rows.count - first);
  if (count <= width / 2) return;
  size_t dimension = widest_dimension(job, items, count);
  for (size_t i = 0; i < count; i++) {
    if (i % ROWS_PER_POLL == ROWS_PER_POLL - 1 && !knn_poll(job->ctx, worker)) return;
    items[i] = knn_keyed(row_of(job, items[i])[dimension], (uint32_t)items[i]);
  }
  knn_select_lowest(job->ctx, worker, items, count, width / 2);
}

/* Splits one node; or, once nodes fit in cache, it and all below it. */
static void split_task(void *argument, size_t item, int worker) {
  const building *job = argument;
  size_t end = knn_min((item + 1) * job->width, job->rows.count);
  size_t narrowest = job->width > ROWS_PER_TASK ? job->width : 2 * KNN_FANOUT;
  for (size_t width = job->width; width >= narrowest; width /= 2)
    for (size_t first = item * job->width; first < end; first += width)
      split_node(job, worker, first, width);
}

static void lay_out_rows(void *argument, size_t item, int worker) {
  (void)worker;
  const building *job = argument;
  size_t end = knn_round_up(job->rows.count, KNN_FANOUT);
  for (size_t i = item * ROWS_PER_TASK; i < knn_min((item + 1) * ROWS_PER_TASK, end); i++) {
    uint64_t source = job->items[knn_min(i, job->rows.count - 1)]; /* padding repeats the last */
    float *out =
        job->tree->levels[0].lows + (i - i % KNN_FANOUT) * job->dimensions + i % KNN_FANOUT;
    for (size_t j = 0; j < job->dimensions; j++) out[j * KNN_FANOUT] = row_of(job, source)[j];
    job->tree->order[i] = knn_span_row(job->rows, (uint32_t)source);
  }
}

static bool add_level(knn_context *ctx, knn_box_tree *tree, size_t dimensions) {
  const knn_box_level *below = &tree->levels[tree->depth - 1];
  size_t count = knn_divide_up(below->count, KNN_FANOUT);
  size_t padded = knn_round_up(count, KNN_FANOUT);
  float *lows = knn_alloc(ctx, 2 * padded * dimensions, sizeof *lows);
  if (!lows) return false;
  float *highs = lows + padded * dimensions;
  tree->levels[tree->depth++] = (knn_box_level){count, lows, highs};
  for (size_t i = 0; i < padded && (i % ROWS_PER_TASK || knn_poll(ctx, 0)); i++) {
    for (size_t j = 0; j < dimensions; j++) {
      size_t from = (knn_min(i, count - 1) * dimensions + j) * KNN_FANOUT;
      size_t to = (i - i % KNN_FANOUT) * dimensions + j * KNN_FANOUT + i % KNN_FANOUT;
      float low = INFINITY;
      float high = -INFINITY;
      for (size_t l = from; l < from + KNN_FANOUT; l++) {
        low = below->lows[l] < low ? below->lows[l] : low;
        high = below->highs[l] > high ? below->highs[l] : high;
      }
      lows[to] = low;
      highs[to] = high;
    }
  }
  return knn_ok(ctx);
}

bool knn_box_tree_build(knn_context *ctx, knn_box_tree *tree, const knn_coder *coder,
                        const knn_rows *s, knn_span rows) {
  size_t dimensions = s->shape.dimensions;
  size_t padded = knn_round_up(rows.count, KNN_FANOUT);
  float *points = knn_alloc(ctx, padded, dimensions * sizeof *points);
  *tree = (knn_box_tree){
      coder, knn_alloc(ctx, padded, sizeof(uint32_t)), 1, {{rows.count, points, points}}};
  building job = {.ctx = ctx,
                  .tree = tree,
                  .s = s,
                  .rows = rows,
                  .dimensions = dimensions,
                  .placed = knn_alloc(ctx, rows.count, dimensions * sizeof(float)),
                  .items = knn_alloc(ctx, rows.count, sizeof(uint64_t)),
                  .width = ROWS_PER_TASK};
  size_t tasks = knn_divide_up(rows.count, ROWS_PER_TASK);
  double time = 20 * (double)rows.count;
  knn_parallel(ctx, tasks, time, place_rows, &job);
  while (job.width < rows.count) job.width *= 2;
  for (; job.width >= ROWS_PER_TASK; job.width /= 2)
    knn_parallel(ctx, knn_divide_up(rows.count, job.width), time, split_task, &job);
  knn_parallel(ctx, tasks, time, lay_out_rows, &job);
  knn_free(job.placed);
  knn_free(job.items);
  while (knn_ok(ctx) && tree->levels[tree->depth - 1].count > KNN_FANOUT)
    add_level(ctx, tree, dimensions);
  return knn_ok(ctx);
}

void knn_box_tree_free(knn_box_tree *tree) {
  for (size_t i = 0; i < tree->depth; i++) knn_free(tree->levels[i].lows);
  knn_free(tree->order);
  *tree = (knn_box_tree){0};
}
