#include "sqlite/results.h"

/* The engine has planned on the rest of the budget. */
#define BUDGET_DIVISOR 16

static void drop_lists(knn_results *results) {
  knn_shelf_free(&results->run.job.ctx, &results->ends);
  knn_shelf_free(&results->run.job.ctx, &results->items);
  results->kept = 0;
}

static bool fits_in_memory(const knn_results *results, const knn_batch *batch) {
  const knn_context *ctx = &results->run.job.ctx;
  uint64_t items = 0;
  for (size_t i = 0; i < batch->count; i++) items += batch->lengths[i];
  uint64_t added = items * sizeof(knn_neighbour) + batch->count * sizeof(uint64_t);
  return results->ends.spool.size + results->items.spool.size + added <=
             ctx->memory / BUDGET_DIVISOR &&
         ctx->spooled + 2 * added <= ctx->memory / 2;
}

static bool spill(knn_context *ctx, knn_spool *spool) {
  return spool->file || knn_spool_spill(ctx, spool);
}

bool knn_results_keep(knn_results *results, const knn_neighbour *list, size_t length) {
  knn_context *ctx = &results->run.job.ctx;
  knn_spool *items = &results->items.spool;
  results->kept++;
  return knn_spool_append(ctx, items, list, length * sizeof *list) &&
         knn_spool_append(ctx, &results->ends.spool, &items->size, sizeof items->size);
}

/* Called as a batch is about to be replaced, so a join that fits in one copies nothing. */
static bool keep_batch(knn_results *results, const knn_batch *batch) {
  knn_context *ctx = &results->run.job.ctx;
  knn_spool *ends = &results->ends.spool;
  knn_spool *items = &results->items.spool;
  if (batch->first != results->kept) return true;
  if (!fits_in_memory(results, batch)) {
    if (!results->keep_all) {
      drop_lists(results);
      return true;
    }
    if (!spill(ctx, ends) || !spill(ctx, items)) return false;
  }
  for (size_t i = 0; i < batch->count && knn_poll_now_and_then(ctx, i); i++)
    knn_results_keep(results, knn_batch_list(batch, i), batch->lengths[i]);
  return knn_ok(ctx);
}

static bool get_kept(knn_results *results, size_t r, const knn_neighbour **list, size_t *length) {
  knn_context *ctx = &results->run.job.ctx;
  uint64_t start;
  size_t size;
  if (!knn_shelf_extent(ctx, &results->ends, r, &start, &size)) return false;
  *length = size / sizeof(knn_neighbour);
  return !size || (*list = knn_shelf_view(ctx, &results->items, start, size));
}

bool knn_results_list(knn_results *results, size_t r, const knn_neighbour **list, size_t *length) {
  if (r < results->kept) return get_kept(results, r, list, length);
  const knn_batch *batch = results->batch;
  if (batch && r < batch->first) {
    batch = NULL;
    results->keep_all = true;
    knn_join_run_rewind(&results->run);
  }
  while (!batch || r >= batch->first + batch->count) {
    if (batch && !keep_batch(results, batch)) return false;
    batch = results->batch = knn_join_run_next(&results->run);
    *length = 0;
    if (!batch) return knn_ok(&results->run.job.ctx);
  }
  *list = knn_batch_list(batch, r - batch->first);
  *length = batch->lengths[r - batch->first];
  return true;
}

static bool build_reverse(knn_results *results) {
  knn_context *ctx = &results->run.job.ctx;
  size_t steps = 0;
  for (size_t r = 0; r < results->run.r->ids.count && knn_poll_now_and_then(ctx, r); r++) {
    const knn_neighbour *list = NULL;
    size_t length;
    if (!knn_results_list(results, r, &list, &length)) return false;
    for (size_t i = 0; i < length && knn_poll_now_and_then(ctx, steps++); i++)
      knn_buckets_add(ctx, &results->reverse, list[i].position, knn_place(r, i));
  }
  return knn_ok(ctx) && knn_buckets_seal(ctx, &results->reverse, results->run.s->ids.count);
}

bool knn_results_places(knn_results *results, uint32_t s, const knn_entry **entries,
                        size_t *count) {
  return (results->reverse.count || build_reverse(results)) &&
         knn_buckets_find(&results->run.job.ctx, &results->reverse, s, entries, count);
}

void knn_results_free(knn_results *results) {
  drop_lists(results);
  knn_buckets_free(&results->run.job.ctx, &results->reverse);
  knn_join_run_end(&results->run);
}
