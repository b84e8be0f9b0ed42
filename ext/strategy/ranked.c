#include "strategy/ranked.h"

#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "scan/bounds.h"
#include "scan/ranker.h"
#include "scan/refine.h"
#include "strategy/copies.h"

#define MOST_ROWS ((size_t)32768)
#define MOST_CODE_BYTES ((size_t)16 << 20)
#define BATCH_BYTES ((size_t)4 << 20)

/* Rough costs, in nanoseconds. */
#define ROW_COST 200.0
#define KEY_COST 0.075
#define NEIGHBOUR_COST 40.0

typedef struct ranked {
  knn_plan plan;
  knn_context *ctx;
  const knn_problem *problem;
  knn_stats *stats;
  knn_coder coder;
  knn_codes s_codes, r_codes;
  knn_span useful;
  knn_targets targets;
  knn_terms lenient; /* the largest error and norm in S */
  knn_ranker *rankers;
  size_t ranker_count;
  _Atomic size_t next_row; /* in the batch */
  size_t batch_rows;
  double row_time;
  knn_batch *batch;
} ranked;

typedef struct task {
  const ranked *plan;
  const knn_codes *codes;
  size_t first; /* in R */
  knn_refiner refiner;
} task;

/* The largest estimated key that a pair within reach can have: the sift's test, turned round. */
static float key_limit(knn_form form, float reach, const knn_terms *x, const knn_terms *y) {
  float error = knn_pair_error(form, x, y);
  if (error == INFINITY) return error; /* the reach may be minus infinity */
  reach += error;
  if (form == KNN_FORM_INNER) return 2 * reach;
  return form == KNN_FORM_EUCLIDEAN ? reach * reach - x->norm : reach;
}

/* The key that an estimated one stands for. */
static float likely_key(knn_form form, float estimate, const knn_terms *x) {
  if (form == KNN_FORM_EUCLIDEAN) return sqrtf(estimate + x->norm > 0 ? estimate + x->norm : 0);
  return form == KNN_FORM_INNER ? estimate / 2 : estimate;
}

/* One row's search. */
typedef struct ranking {
  const knn_terms *terms;
  const float *keys;
  uint32_t *numbers; /* of the listed targets */
  size_t count;
  knn_nearest nearest;
} ranking;

static void list_targets(const ranked *plan, ranking *row, float limit) {
  row->count =
      plan->coder.kernel->list_within(row->keys, plan->targets.padded, limit, row->numbers);
  while (row->count && row->numbers[row->count - 1] >= plan->useful.count) row->count--;
}

/* Measures the listed targets whose keys lie above `low` and up to `high`, if they are in reach. */
static void measure_between(task *work, ranking *row, float low, float high) {
  const ranked *plan = work->plan;
  knn_form form = plan->coder.form;
  knn_candidate candidates[KNN_MOST_SORTED];
  for (size_t first = 0; first < row->count && knn_ok(plan->ctx); first += KNN_MOST_SORTED) {
    float reach = knn_coder_key(&plan->coder, row->nearest.reach);
    size_t count = 0;
    for (size_t i = first; i < knn_min(first + KNN_MOST_SORTED, row->count); i++) {
      float key = row->keys[row->numbers[i]];
      uint32_t position = knn_span_row(plan->useful, row->numbers[i]);
      float lower = likely_key(form, key, row->terms) -
                    knn_pair_error(form, row->terms, knn_codes_terms(&plan->s_codes, position));
      candidates[count] = (knn_candidate){lower, position};
      count += (key > low) & (key <= high) & (lower <= reach) & (position != row->nearest.twin);
    }
    knn_refine(&work->refiner, candidates, count, &row->nearest);
  }
}

static void solve_row(void *argument, size_t i, float *keys, uint32_t *numbers) {
  task *work = argument;
  const ranked *plan = work->plan;
  const knn_problem *problem = plan->problem;
  const knn_coder *coder = &plan->coder;
  size_t r = work->first + i;
  size_t list = r - plan->batch->first;
  ranking row = {knn_codes_terms(work->codes, r), keys, numbers, 0,
                 knn_nearest_start(&problem->options, knn_twin_of(problem, r),
                                   knn_batch_list(plan->batch, list), knn_list_limit(problem))};
  knn_probe_set(&work->refiner.probe, problem->r.shape.type, knn_row(&problem->r, r));
  knn_measure_twin(&work->refiner.probe, problem, r, &row.nearest);

  /* One pass over the keys lists the likeliest and, nearly always, all else that matters. */
  size_t wanted = knn_min(row.nearest.limit + (row.nearest.twin != KNN_NO_ROW), plan->useful.count);
  float likely = coder->kernel->limit_for(keys, plan->targets.padded, wanted);
  float guess = likely_key(coder->form, likely, row.terms) + row.terms->error / 2;
  float listed = fmaxf(likely, key_limit(coder->form, guess, row.terms, &plan->lenient));
  list_targets(plan, &row, listed);
  if (row.count <= KNN_MOST_SORTED) likely = listed;
  measure_between(work, &row, -INFINITY, likely);
  if (listed > likely) measure_between(work, &row, likely, listed);
  float needed =
      key_limit(coder->form, knn_coder_key(coder, row.nearest.reach), row.terms, &plan->lenient);
  if (needed > listed) {
    list_targets(plan, &row, needed);
    measure_between(work, &row, listed, needed);
  }
  plan->batch->lengths[list] =
      (uint32_t)knn_nearest_finish(plan->ctx, work->refiner.worker, &row.nearest);
}

/* Memory may hold fewer rankers than there are threads, so a task is a ranker. */
static void solve_rows(void *argument, size_t item, int worker) {
  ranked *plan = argument;
  const knn_coder *coder = &plan->coder;
  const knn_batch *batch = plan->batch;
  task work = {.plan = plan, .codes = plan->problem->same ? &plan->s_codes : &plan->r_codes};
  knn_refiner_init(plan->ctx, &work.refiner, worker, coder, &plan->problem->s);
  for (size_t offset; knn_ok(plan->ctx) &&
                      (offset = atomic_fetch_add(&plan->next_row, KNN_TILE_ROWS)) < batch->count;) {
    work.first = batch->first + offset;
    knn_span rows = {NULL, work.first, knn_min(KNN_TILE_ROWS, batch->count - offset)};
    knn_rank(plan->ctx, worker, &plan->rankers[item], coder, &plan->targets, work.codes, rows,
             solve_row, &work);
    knn_progress_advance(&plan->ctx->progress, rows.count * plan->problem->s.count);
  }
  knn_probe_free(&work.refiner.probe);
}

static bool next_batch(knn_plan *base, size_t first, knn_batch *batch) {
  ranked *plan = (ranked *)base;
  const knn_problem *problem = plan->problem;
  size_t count = knn_min(plan->batch_rows, problem->r.count - first);
  plan->batch = batch;
  plan->next_row = 0;
  plan->stats->pairs += count * plan->useful.count;
  return knn_batch_reset(plan->ctx, batch, first, count, knn_list_limit(problem), NULL) &&
         (problem->same || knn_codes_make(plan->ctx, &plan->coder, &(knn_basis){0}, &problem->r,
                                          first, count, &plan->r_codes, NULL)) &&
         knn_parallel(plan->ctx, knn_min(plan->ranker_count, knn_divide_up(count, KNN_TILE_ROWS)),
                      plan->row_time * (double)count, solve_rows, plan);
}

static void close_plan(knn_plan *base) {
  ranked *plan = (ranked *)base;
  for (size_t i = 0; plan->rankers && i < plan->ranker_count; i++)
    knn_ranker_free(&plan->rankers[i]);
  knn_free(plan->rankers);
  knn_targets_free(&plan->targets);
  knn_free((uint32_t *)plan->useful.order);
  knn_codes_free(&plan->s_codes);
  knn_codes_free(&plan->r_codes);
  knn_coder_free(&plan->coder);
  knn_free(plan);
}

static size_t code_bytes(const knn_problem *problem) {
  return knn_code_bytes(problem->s.shape);
}

static size_t key_bytes(const knn_problem *problem) {
  return KNN_TILE_ROWS * problem->s.count * sizeof(float);
}

size_t knn_ranked_bytes(const knn_problem *problem) {
  return 2 * problem->s.count * (code_bytes(problem) + KNN_LINE) + key_bytes(problem);
}

double knn_ranked_time(const knn_problem *problem, const knn_kernel *kernel) {
  size_t count = problem->s.count;
  /* A radius gives a scan a reach from the start, and groups let it skip pairs. */
  if (count > MOST_ROWS || count * code_bytes(problem) > MOST_CODE_BYTES ||
      problem->options.group_rule != KNN_GROUP_ANY || isfinite(problem->options.radius))
    return INFINITY;
  double pair = knn_kernel_pair_cost(kernel, code_bytes(problem)) + KEY_COST;
  return (double)problem->r.count *
         (ROW_COST + (double)count * pair + (double)knn_list_limit(problem) * NEIGHBOUR_COST);
}

static bool prepare(ranked *plan, const knn_kernel *kernel) {
  knn_context *ctx = plan->ctx;
  const knn_problem *problem = plan->problem;
  const knn_rows *s = &problem->s;
  if (!knn_coder_fit(ctx, &plan->coder, kernel, problem->options.metric, s) ||
      !knn_codes_make(ctx, &plan->coder, &(knn_basis){0}, s, 0, s->count, &plan->s_codes, NULL) ||
      !knn_useful_rows(ctx, problem, plan->s_codes.terms, false, &plan->useful))
    return false;
  for (size_t i = 0; i < s->count; i++) {
    plan->lenient.error = fmaxf(plan->lenient.error, plan->s_codes.terms[i].error);
    plan->lenient.norm = fmaxf(plan->lenient.norm, plan->s_codes.terms[i].norm);
  }
  return knn_targets_set(ctx, &plan->targets, &plan->coder, &plan->s_codes, plan->useful,
                         plan->coder.form != KNN_FORM_EUCLIDEAN);
}

knn_plan *knn_ranked_open(knn_context *ctx, const knn_problem *problem, size_t memory,
                          knn_stats *stats) {
  uint64_t pairs = (uint64_t)problem->r.count * problem->s.count;
  const knn_kernel *kernel =
      knn_kernel_pick(ctx, problem->options.kernel, (double)pairs * (double)code_bytes(problem));
  ranked *plan = kernel ? knn_alloc(ctx, 1, sizeof *plan) : NULL;
  if (!plan) return NULL;
  size_t row_bytes = (knn_list_limit(problem) + 3) * sizeof(knn_neighbour) + code_bytes(problem);
  size_t rankers =
      knn_min((size_t)ctx->threads,
              knn_left(memory / 2, knn_ranked_bytes(problem)) / key_bytes(problem) + 1);
  size_t busy = 8 * KNN_TILE_ROWS * rankers * row_bytes;
  *plan = (ranked){.plan = {next_batch, close_plan},
                   .ctx = ctx,
                   .problem = problem,
                   .stats = stats,
                   .rankers = knn_alloc(ctx, rankers, sizeof(knn_ranker)),
                   .ranker_count = rankers,
                   .batch_rows = knn_min(knn_max(BATCH_BYTES, busy), memory / 2) / row_bytes + 1,
                   .row_time = knn_ranked_time(problem, kernel) / (double)problem->r.count};
  stats->kernel = kernel->id;
  knn_progress_expect(&ctx->progress, pairs);
  if (plan->rankers && prepare(plan, kernel)) return &plan->plan;
  close_plan(&plan->plan);
  return NULL;
}
