#include "join/searcher.h"

#include "base/memory.h"
#include "join/inputs.h"
#include "scan/measure.h"

#define SLICE_BYTES ((size_t)256 << 10)

static void search_npsim(knn_context *ctx, knn_searcher *searcher, const knn_rows *rows,
                         size_t memory, const knn_query *query, knn_nearest *nearest,
                         double *similarities) {
  if (!searcher->npsim)
    searcher->npsim = knn_npsim_finder_open(ctx, nearest->options, rows, memory);
  if (!searcher->npsim || !knn_npsim_finder_run(ctx, searcher->npsim, query->kernel, query->type,
                                                query->vector, query->group, nearest))
    return;
  knn_nearest_finish(ctx, 0, nearest);
  for (size_t i = 0; i < nearest->count && (i % 256 != 255 || knn_poll(ctx, 0)); i++)
    similarities[i] = knn_npsim_finder_similarity(searcher->npsim, nearest->items[i].position);
}

static void search_codes(knn_context *ctx, knn_searcher *searcher, const knn_rows *rows,
                         size_t memory, const knn_query *query, knn_nearest *nearest) {
  if (searcher->kernel != query->kernel) {
    knn_searcher_free(searcher);
    searcher->kernel = query->kernel;
    searcher->finder = knn_finder_open(ctx, query->kernel, nearest->options->metric, rows);
  }
  if (searcher->finder && knn_finder_run(ctx, searcher->finder, memory, query->type, query->vector,
                                         query->group, nearest))
    knn_nearest_finish(ctx, 0, nearest);
}

/* A search of a snapshot that is in a file: every row is measured, a slice at a time. */
typedef struct filed_search {
  knn_inputs inputs;
  knn_slices slices;
  size_t slice_rows;
  knn_probe probe;
  knn_npsim_point placed; /* instead of the probe, if it has a grid */
} filed_search;

static bool start_filed(knn_context *ctx, filed_search *search, knn_searcher *searcher,
                        size_t memory, const knn_query *query) {
  const knn_problem *whole = &search->inputs.whole;
  search->slice_rows = knn_divide_up(SLICE_BYTES, knn_shape_bytes(whole->s.shape));
  if (!knn_slices_init(ctx, &search->slices, whole, search->slice_rows)) return false;
  if (whole->options.metric == KNN_NPSIM) {
    if (!searcher->grid) searcher->grid = knn_inputs_grid(ctx, &search->inputs, memory);
    if (searcher->grid && knn_npsim_point_init(ctx, &search->placed, query->kernel, searcher->grid))
      knn_npsim_point_place(&search->placed, query->type, query->vector);
  } else if (knn_probe_init(ctx, &search->probe, query->kernel, whole->options.metric,
                            whole->s.shape)) {
    knn_probe_set(&search->probe, query->type, query->vector);
  }
  return knn_ok(ctx);
}

static void scan_filed(knn_context *ctx, filed_search *search, uint32_t group, knn_nearest *nearest,
                       double *similarities) {
  const knn_snapshot *s = search->inputs.s;
  bool npsim = search->placed.grid;
  for (size_t first = 0; first < s->count; first += search->slice_rows) {
    size_t count = knn_min(search->slice_rows, s->count - first);
    if (!knn_slices_load(ctx, &search->slices, 0, s, first, count)) return;
    knn_rows rows = knn_slices_rows(&search->slices, s->shape, 0, count);
    for (size_t i = 0; i < count; i++)
      if (knn_group_allows(nearest->options, group, &rows, i))
        knn_nearest_offer(nearest,
                          npsim ? knn_npsim_distance(&search->placed, knn_row(&rows, i))
                                : knn_measure(&search->probe, knn_row(&rows, i)),
                          (uint32_t)(first + i));
  }
  knn_nearest_finish(ctx, 0, nearest);
  for (size_t i = 0; npsim && i < nearest->count; i++) {
    if (!knn_slices_load(ctx, &search->slices, 0, s, nearest->items[i].position, 1)) return;
    similarities[i] = knn_npsim_similarity(&search->placed, search->slices.vectors);
  }
}

bool knn_searcher_run(knn_context *ctx, knn_searcher *searcher, knn_snapshot *s, size_t memory,
                      const knn_query *query, knn_nearest *nearest, double *similarities) {
  knn_rows rows;
  if (!knn_snapshot_rows(s, &rows)) {
    filed_search search = {
        .inputs = {.whole = {.options = *nearest->options, .r = rows, .s = rows}, .r = s, .s = s}};
    if (start_filed(ctx, &search, searcher, memory, query))
      scan_filed(ctx, &search, query->group, nearest, similarities);
    knn_slices_free(&search.slices);
    knn_probe_free(&search.probe);
    knn_npsim_point_free(&search.placed);
  } else if (nearest->options->metric == KNN_NPSIM) {
    search_npsim(ctx, searcher, &rows, memory, query, nearest, similarities);
  } else {
    search_codes(ctx, searcher, &rows, memory, query, nearest);
  }
  if (!knn_ok(ctx)) knn_searcher_free(searcher); /* it may be half built */
  return knn_ok(ctx);
}

size_t knn_searcher_bytes(const knn_searcher *searcher) {
  return (searcher->finder ? knn_finder_bytes(searcher->finder) : 0) +
         (searcher->npsim ? knn_npsim_finder_bytes(searcher->npsim) : 0) +
         (searcher->grid ? knn_grid_bytes(searcher->grid) : 0);
}

void knn_searcher_free(knn_searcher *searcher) {
  knn_finder_close(searcher->finder);
  knn_npsim_finder_close(searcher->npsim);
  knn_grid_close(searcher->grid);
  *searcher = (knn_searcher){0};
}
