#include "npsim/plan.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "npsim/keys.h"
#include "npsim/search.h"

/* Batches start small, so that the first rows come soon, and double. */
#define FIRST_BATCH 256
#define LARGEST_BATCH 8192
#define BATCH_BYTES ((size_t)32 << 20)
#define PAIRS_PER_POLL 256

/* Indexing a row takes about as long as scoring it this many times. */
#define SCORINGS_PER_INDEXING 16

typedef struct npsim_plan {
  knn_plan base;
  knn_context *ctx;
  const knn_problem *problem;
  knn_stats *stats;

  knn_npsim_index index;
  uint64_t *by_group; /* under KNN_GROUP_SAME, each row of S as group << 32 | position, sorted */
  knn_npsim_search *searches;
  size_t search_count;
  size_t batch_rows, largest_batch;
  knn_batch *batch;
  _Atomic size_t next_row; /* in the batch */
  _Atomic uint64_t pairs;
} npsim_plan;

static bool sort_by_group(npsim_plan *plan) {
  const knn_rows *s = &plan->problem->s;
  uint64_t *keys = knn_alloc(plan->ctx, s->count, sizeof *keys);
  uint64_t *spare = knn_alloc(plan->ctx, s->count, sizeof *spare);
  if (keys && spare) {
    for (size_t i = 0; i < s->count; i++) keys[i] = (uint64_t)s->groups[i] << 32 | i;
    plan->by_group = knn_keys_sort(plan->ctx, 0, keys, spare, s->count);
  }
  if (keys != plan->by_group) knn_free(keys);
  if (spare != plan->by_group) knn_free(spare);
  return plan->by_group;
}

static size_t keys_below(const uint64_t *keys, size_t count, uint64_t key) {
  size_t low = 0;
  while (low < count) {
    size_t middle = (low + count) / 2;
    if (keys[middle] < key)
      low = middle + 1;
    else
      count = middle;
  }
  return low;
}

/* The rows of S that a row of R could match. `members` is NULL if that is all of them. */
typedef struct rivals {
  const uint64_t *members;
  size_t count;
} rivals;

static rivals rivals_of(const npsim_plan *plan, size_t r) {
  size_t count = plan->problem->s.count;
  if (!plan->by_group) return (rivals){NULL, count};
  uint64_t key = (uint64_t)plan->problem->r.groups[r] << 32;
  size_t from = keys_below(plan->by_group, count, key);
  const uint64_t *members = plan->by_group + from;
  return (rivals){members, keys_below(members, count - from, key | KNN_NO_ROW)};
}

/* An indexed search costs about two tallies for each row of S, and a scoring one for every few
 * dimensions. */
static bool cheaper_to_scan(const npsim_plan *plan, rivals group) {
  const knn_rows *s = &plan->problem->s;
  return group.members && group.count * (s->shape.dimensions / 4 + 8) <= 2 * s->count;
}

static bool worth_indexing(const npsim_plan *plan) {
  size_t scorings = 0;
  for (size_t r = 0; r < plan->problem->r.count; r++) {
    if (r % (1 << 16) == 0 && !knn_poll(plan->ctx, 0)) return false;
    rivals group = rivals_of(plan, r);
    if (!cheaper_to_scan(plan, group)) scorings += group.count;
    if (scorings / SCORINGS_PER_INDEXING >= plan->problem->s.count) return true;
  }
  return false;
}

static void scan_group(npsim_plan *plan, int worker, const knn_npsim_point *point, rivals group,
                       knn_nearest *nearest) {
  for (size_t i = 0; i < group.count; i++) {
    if ((i + 1) % PAIRS_PER_POLL == 0 && !knn_poll(plan->ctx, worker)) return;
    uint32_t position = (uint32_t)group.members[i];
    double distance = knn_npsim_distance(point, knn_row(&plan->problem->s, position));
    knn_nearest_offer(nearest, distance, position);
  }
}

/* Returns the number of pairs that it weighed. */
static size_t solve_row(npsim_plan *plan, int worker, knn_npsim_search *search, size_t i) {
  const knn_problem *problem = plan->problem;
  size_t r = plan->batch->first + i;
  knn_nearest nearest = knn_nearest_start(&problem->options, knn_twin_of(problem, r),
                                          knn_batch_list(plan->batch, i), knn_list_limit(problem));
  knn_npsim_point_place(&search->point, problem->r.shape.type, knn_row(&problem->r, r));
  rivals group = rivals_of(plan, r);
  if (cheaper_to_scan(plan, group) || (group.members && !plan->index.count))
    scan_group(plan, worker, &search->point, group, &nearest);
  else
    knn_npsim_search_run(plan->ctx, worker, search, problem->r.groups ? problem->r.groups[r] : 0,
                         &nearest);
  if (knn_ok(plan->ctx))
    plan->batch->lengths[i] = (uint32_t)knn_nearest_finish(plan->ctx, worker, &nearest);
  return group.count;
}

/* Memory may hold fewer searches than there are threads, so a task is a search. */
static void solve_rows(void *argument, size_t item, int worker) {
  npsim_plan *plan = argument;
  size_t count = plan->batch->count;
  uint64_t pairs = 0;
  for (size_t i; (i = atomic_fetch_add(&plan->next_row, 1)) < count;) {
    if (!knn_poll(plan->ctx, worker)) break;
    pairs += solve_row(plan, worker, &plan->searches[item], i);
    knn_progress_advance(&plan->ctx->progress, plan->problem->s.count);
  }
  atomic_fetch_add(&plan->pairs, pairs);
}

static bool next_batch(knn_plan *base, size_t first, knn_batch *batch) {
  npsim_plan *plan = (npsim_plan *)base;
  const knn_problem *problem = plan->problem;
  size_t count = knn_min(plan->batch_rows, problem->r.count - first);
  plan->batch_rows = knn_min(2 * plan->batch_rows, plan->largest_batch);
  if (!knn_batch_reset(plan->ctx, batch, first, count, knn_list_limit(problem), NULL)) return false;
  plan->batch = batch;
  plan->next_row = 0;
  double nanoseconds =
      (double)count * (double)(problem->s.count + 20 * problem->s.shape.dimensions);
  bool solved =
      knn_parallel(plan->ctx, knn_min(plan->search_count, count), nanoseconds, solve_rows, plan);
  plan->stats->pairs += atomic_exchange(&plan->pairs, 0);
  return solved;
}

static void close_plan(knn_plan *base) {
  npsim_plan *plan = (npsim_plan *)base;
  for (size_t i = 0; plan->searches && i < plan->search_count; i++)
    knn_npsim_search_free(&plan->searches[i]);
  knn_free(plan->searches);
  knn_free(plan->by_group);
  knn_npsim_index_free(&plan->index);

  knn_free(plan);
}

/* Gives the lists and the searches up to a quarter of `memory` each, and returns the rest. */
static size_t share_memory(npsim_plan *plan, const knn_grid *grid, size_t memory) {
  const knn_problem *problem = plan->problem;
  size_t search_bytes = knn_npsim_search_bytes(grid, problem->s.count);
  size_t threads = knn_min((size_t)plan->ctx->threads, problem->r.count);
  plan->search_count = knn_max(1, knn_min(threads, memory / 4 / search_bytes));
  size_t list_bytes = (knn_list_limit(problem) + 1) * sizeof(knn_neighbour);
  size_t wanted = knn_max(threads, knn_min(LARGEST_BATCH, BATCH_BYTES / list_bytes));
  plan->largest_batch = knn_max(1, knn_min(wanted, memory / 4 / list_bytes));
  plan->batch_rows = knn_min(FIRST_BATCH, plan->largest_batch);
  size_t group_bytes = plan->by_group ? problem->s.count * sizeof *plan->by_group : 0;
  return knn_left(memory, plan->search_count * search_bytes + plan->largest_batch * list_bytes +
                              group_bytes);
}

static bool prepare(npsim_plan *plan, const knn_grid *grid, size_t memory) {
  knn_context *ctx = plan->ctx;
  const knn_problem *problem = plan->problem;
  const knn_kernel *kernel = knn_kernel_pick(ctx, problem->options.kernel, 0);
  if (!kernel) return false;
  plan->stats->strategy = KNN_EXACT;
  plan->stats->kernel = kernel->id;
  knn_progress_expect(&ctx->progress, problem->r.count * problem->s.count);
  if (problem->options.group_rule == KNN_GROUP_SAME && !sort_by_group(plan)) return false;
  memory = share_memory(plan, grid, memory);
  if (!knn_npsim_index_build(ctx, &plan->index, kernel, grid, &problem->s,
                             worth_indexing(plan) ? memory : 0))
    return false;
  plan->searches = knn_alloc(ctx, plan->search_count, sizeof *plan->searches);
  for (size_t i = 0; plan->searches && i < plan->search_count; i++)
    if (!knn_npsim_search_init(ctx, &plan->searches[i], kernel, &plan->index, &problem->s)) break;
  return knn_ok(ctx);
}

knn_plan *knn_npsim_open(knn_context *ctx, const knn_problem *problem, size_t memory,
                         knn_stats *stats) {
  npsim_plan *plan = knn_alloc(ctx, 1, sizeof *plan);
  if (!plan) return NULL;
  plan->base = (knn_plan){next_batch, close_plan};
  plan->ctx = ctx;
  plan->problem = problem;
  plan->stats = stats;
  if (prepare(plan, problem->grid, memory)) return &plan->base;
  close_plan(&plan->base);
  return NULL;
}
