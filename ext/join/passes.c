#include "join/passes.h"

#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "join/budget.h"
#include "join/dispatch.h"
#include "join/routing.h"
#include "join/stream.h"
#include "strategy/crossing.h"
#include "strategy/recall.h"

#define BATCH_BYTES ((size_t)1 << 20)
#define ROWS_PER_POLL ((size_t)256)

/* Rows of R in memory, and their lists from the passes so far. */
typedef struct seekers {
  size_t place, count;
  uint32_t *twins; /* positions in all of S */
  knn_stream lists;
} seekers;

typedef struct passes {
  knn_plan plan;
  knn_context *ctx;
  const knn_inputs *inputs;
  knn_stats *stats;
  knn_slicing slicing;
  knn_slices slices;       /* a slice of R, a slice of S, and the audited rows */
  size_t r_first;          /* of the slices in memory */
  size_t s_first, s_count; /* none, at first */
  knn_routing routing;     /* under a fixed window */
  seekers slice;
  seekers audit;     /* a sample of the slice, solved exactly to measure an inexact strategy */
  uint32_t *audited; /* their places in the slice */
  double recalled;   /* the sum of the estimated recall of the rows so far */
  knn_stream later;  /* when crossing, the lists so far of every row after the slice */
  knn_stream next_lists, next_later;
  knn_batch found;
  knn_neighbour *merged;
  size_t merged_capacity;
} passes;

/* Moves a row's list from one stream to the next, adding what a pass found in S from `s_first`. */
static bool merge(passes *run, knn_stream *from, knn_stream *to, uint32_t twin, size_t found_row,
                  size_t s_first) {
  const knn_problem *whole = &run->inputs->whole;
  knn_list_view old = knn_stream_read(run->ctx, from);
  knn_list_view added = {knn_batch_list(&run->found, found_row), run->found.lengths[found_row]};
  if (!added.count) return knn_stream_write(run->ctx, to, old);
  size_t limit = knn_min(knn_list_limit(whole), (size_t)old.count + added.count);
  if (!knn_reserve(run->ctx, &run->merged, &run->merged_capacity, limit, sizeof *run->merged))
    return false;
  knn_nearest nearest = knn_nearest_start(&whole->options, twin, run->merged, limit);
  for (size_t i = 0; i < old.count; i++)
    knn_nearest_offer(&nearest, old.items[i].distance, old.items[i].position);
  for (size_t i = 0; i < added.count; i++)
    knn_nearest_offer(&nearest, added.items[i].distance,
                      (uint32_t)(added.items[i].position + s_first));
  uint32_t count = (uint32_t)knn_nearest_finish(run->ctx, 0, &nearest);
  return knn_stream_write(run->ctx, to, (knn_list_view){run->merged, count});
}

/* Takes a plan's lists for `rows` rows. Those past the seekers' are of the slice of S, in a
 * self-join, and their neighbours are counted from `later_first`. */
static bool take_lists(passes *run, knn_plan *plan, size_t rows, seekers *own, size_t own_first,
                       size_t later_first) {
  knn_context *ctx = run->ctx;
  for (size_t row = 0; row < rows && knn_ok(ctx) && plan->next(plan, row, &run->found);) {
    for (size_t i = 0; i < run->found.count; i++, row++) {
      if (i % ROWS_PER_POLL == 0 && !knn_poll(ctx, 0)) break;
      if (row < own->count)
        merge(run, &own->lists, &run->next_lists, own->twins[row], i, own_first);
      else
        merge(run, &run->later, &run->next_later,
              knn_twin_of(&run->inputs->whole, run->s_first + row - own->count), i, later_first);
    }
  }
  knn_stream_replace(ctx, &own->lists, &run->next_lists);
  return knn_ok(ctx);
}

/* Solves a part whose S is the slice of S. */
static bool solve_part(passes *run, const knn_problem *part, seekers *own, knn_stats *stats) {
  knn_plan *plan = knn_plan_open(run->ctx, part, run->slicing.plan_memory, stats);
  if (!plan) return false;
  take_lists(run, plan, part->r.count, own, run->s_first, run->s_first);
  plan->close(plan);
  return knn_ok(run->ctx);
}

/* Writes how far the next `count` lists of a stream reach, without consuming them. */
static void peek_reaches(passes *run, knn_stream *stream, size_t count, double *reaches) {
  uint64_t offset = stream->offset;
  for (size_t i = 0; i < count; i++) {
    knn_list_view list = knn_stream_read(run->ctx, stream);
    bool full = list.count == knn_list_limit(&run->inputs->whole);
    reaches[i] = full ? list.items[list.count - 1].distance : INFINITY;
  }
  stream->offset = offset;
}

static knn_problem part_of(const passes *run, size_t place, size_t count) {
  knn_problem part = run->inputs->whole;
  part.r = part.s = knn_slices_rows(&run->slices, part.s.shape, place, count);
  return part;
}

/* Lets the seekers meet the slice of S. */
static bool seek(passes *run, seekers *own, knn_strategy strategy) {
  knn_problem part = part_of(run, own->place, own->count);
  part.s = part_of(run, run->slicing.r_rows, run->s_count).s;
  part.options.strategy = strategy;
  part.same = false;
  uint32_t *twins = knn_alloc(run->ctx, own->count, sizeof *twins);
  if (!twins) return false;
  for (size_t i = 0; i < own->count; i++) {
    size_t twin = own->twins[i] - run->s_first;
    twins[i] = twin < run->s_count ? (uint32_t)twin : KNN_NO_ROW;
  }
  part.twins = twins;
  knn_routes routes;
  if (part.options.window && strategy != KNN_EXACT) {
    routes = knn_routing_routes(&run->routing, run->s_first);
    part.routes = &routes;
  }
  knn_stats stats = {.strategy = strategy, .recall = 1};
  solve_part(run, &part, own, &stats);
  knn_free(twins);
  run->stats->pairs += stats.pairs;
  run->stats->kernel = stats.kernel;
  if (stats.strategy != KNN_EXACT) run->stats->strategy = stats.strategy;
  return knn_ok(run->ctx);
}

static bool load_s(passes *run, size_t first) {
  const knn_snapshot *s = run->inputs->s;
  if (run->s_count && run->s_first == first) return true;
  run->s_first = first;
  run->s_count = knn_min(run->slicing.s_rows, s->count - first);
  return knn_slices_load(run->ctx, &run->slices, run->slicing.r_rows, s, first, run->s_count);
}

/* Tells the progress bar what the passes after the next one will take. */
static void expect_later(const passes *run, size_t s_end) {
  const knn_problem *whole = &run->inputs->whole;
  uint64_t rows_after = whole->r.count - run->r_first - run->slice.count;
  run->ctx->progress.later = (uint64_t)run->slice.count * (whole->s.count - s_end) +
                             rows_after * (run->slicing.crossing ? rows_after / 2 : whole->s.count);
}

/* Every slice meets itself first, so that all rows have a fair reach before any crossing. */
static bool meet_within_slices(passes *run) {
  uint64_t rows = run->inputs->s->count;
  for (size_t first = 0; first < rows && knn_ok(run->ctx) && load_s(run, first);
       first += run->s_count) {
    knn_problem part = part_of(run, run->slicing.r_rows, run->s_count);
    run->ctx->progress.later = (rows * rows - (uint64_t)(first + run->s_count) * run->s_count) / 2;
    solve_part(run, &part, &(seekers){0}, run->stats);
  }
  knn_stream_replace(run->ctx, &run->later, &run->next_later);
  return knn_ok(run->ctx);
}

/* The slice has met itself and the earlier ones already. It meets each later one. */
static bool cross_slice(passes *run) {
  knn_context *ctx = run->ctx;
  size_t split = run->slice.count;
  if (!run->r_first && !meet_within_slices(run)) return false;
  for (size_t i = 0; i < split; i++)
    knn_stream_write(ctx, &run->slice.lists, knn_stream_read(ctx, &run->later));
  double *reaches = knn_alloc(ctx, 2 * split, sizeof *reaches);
  knn_plan *plan = NULL;
  knn_problem both;
  for (size_t first = run->r_first + split;
       first < run->inputs->s->count && knn_ok(ctx) && load_s(run, first); first += run->s_count) {
    expect_later(run, first + run->s_count);
    both = part_of(run, 0, split + run->s_count);
    both.options.twin_rule = KNN_TWIN_ORDINARY;
    peek_reaches(run, &run->slice.lists, split, reaches);
    peek_reaches(run, &run->later, run->s_count, reaches + split);
    if (!plan) plan = knn_crossing_open(ctx, &both, split, run->slicing.plan_memory, run->stats);
    if (plan && knn_crossing_run(plan, reaches))
      take_lists(run, plan, both.r.count, &run->slice, first - split, run->r_first);
  }
  if (plan) plan->close(plan);
  knn_free(reaches);
  knn_stream_replace(ctx, &run->later, &run->next_later);
  return knn_ok(ctx);
}

static bool start_audit(passes *run) {
  const knn_problem *whole = &run->inputs->whole;
  seekers *audit = &run->audit;
  audit->count = knn_min(audit->count, run->slice.count);
  knn_random random = knn_random_start(whole->options.seed + run->r_first, "audit");
  knn_random_sample(&random, run->slice.count, audit->count, run->audited);
  for (size_t i = 0; i < audit->count; i++) {
    audit->twins[i] = run->slice.twins[run->audited[i]];
    knn_slices_load(run->ctx, &run->slices, audit->place + i, run->inputs->r,
                    run->r_first + run->audited[i], 1);
  }
  return knn_ok(run->ctx);
}

/* Each pass's own estimate is of the k nearest in its slice, which are harder to find than the k
 * nearest of all. So the reported figure comes from the merged lists. */
static void finish_audit(passes *run) {
  double found = 0;
  double wanted = 0;
  for (size_t i = 0, row = 0; i < run->audit.count; i++) {
    knn_list_view list = {0};
    for (; row <= run->audited[i]; row++) list = knn_stream_read(run->ctx, &run->slice.lists);
    knn_list_view truth = knn_stream_read(run->ctx, &run->audit.lists);
    found += (double)knn_recall_count(truth.items, truth.count, list.items, list.count);
    wanted += truth.count;
  }
  run->slice.lists.offset = 0;
  knn_stream_free(run->ctx, &run->audit.lists);
  run->recalled += (double)run->slice.count * (wanted > 0 ? found / wanted : 1);
  run->stats->recall = run->recalled / (double)(run->r_first + run->slice.count);
}

static bool seek_slice(passes *run) {
  knn_problem part = part_of(run, 0, run->slice.count);
  if (part.options.window && !knn_routing_route(run->ctx, &run->routing, &part.r, run->slice.twins))
    return false;
  if (!start_audit(run)) return false;
  for (size_t first = 0; first < run->inputs->s->count; first += run->s_count) {
    if (!load_s(run, first)) return false;
    expect_later(run, first + run->s_count);
    if (!seek(run, &run->slice, run->inputs->whole.options.strategy)) return false;
    if (run->audit.count && !seek(run, &run->audit, KNN_EXACT)) return false;
  }
  finish_audit(run);
  return knn_ok(run->ctx);
}

static bool solve_slice(passes *run, size_t first) {
  const knn_inputs *inputs = run->inputs;
  size_t count = knn_min(run->slicing.r_rows, inputs->r->count - first);
  run->r_first = first;
  run->slice.count = count;
  knn_stream_free(run->ctx, &run->slice.lists);
  return knn_slices_load(run->ctx, &run->slices, 0, inputs->r, first, count) &&
         knn_inputs_twins(run->ctx, inputs, first, count, run->slice.twins) &&
         (run->slicing.crossing ? cross_slice(run) : seek_slice(run));
}

static bool next_batch(knn_plan *plan, size_t first, knn_batch *batch) {
  passes *run = (passes *)plan;
  if (first == run->r_first + run->slice.count && !solve_slice(run, first)) return false;
  size_t room = knn_list_limit(&run->inputs->whole);
  size_t count = knn_min(knn_divide_up(BATCH_BYTES, (room + 1) * sizeof(knn_neighbour)),
                         run->r_first + run->slice.count - first);
  if (!knn_batch_reset(run->ctx, batch, first, count, room, NULL)) return false;
  for (size_t i = 0; i < count; i++) {
    knn_list_view list = knn_stream_read(run->ctx, &run->slice.lists);
    batch->lengths[i] = list.count;
    if (list.count) memcpy(knn_batch_list(batch, i), list.items, list.count * sizeof *list.items);
  }
  return knn_ok(run->ctx);
}

static void close_plan(knn_plan *plan) {
  passes *run = (passes *)plan;
  knn_stream *streams[] = {&run->slice.lists, &run->audit.lists, &run->later, &run->next_lists,
                           &run->next_later};
  for (size_t i = 0; i < sizeof streams / sizeof(knn_stream *); i++)
    knn_stream_free(run->ctx, streams[i]);
  knn_routing_free(&run->routing);
  knn_slices_free(&run->slices);
  knn_batch_free(&run->found);
  knn_free(run->slice.twins);
  knn_free(run->audit.twins);
  knn_free(run->audited);
  knn_free(run->merged);
  knn_free(run);
}

knn_plan *knn_passes_open(knn_context *ctx, const knn_inputs *inputs, size_t memory,
                          knn_stats *stats) {
  passes *run = knn_alloc(ctx, 1, sizeof *run);
  if (!run) return NULL;
  const knn_problem *whole = &inputs->whole;
  size_t routed = whole->options.window ? whole->s.count * KNN_ROUTING_ROW_BYTES : 0;
  knn_slicing slicing = knn_budget_slice(whole, knn_max(knn_left(memory, routed), memory / 2));
  size_t audited = 0;
  if (whole->options.strategy != KNN_EXACT && whole->options.strategy != KNN_BNLJ) {
    size_t slices = knn_divide_up(whole->r.count, slicing.r_rows);
    audited = knn_min(knn_divide_up(knn_recall_rows(whole, whole->r.count, KNN_TO_REPORT), slices),
                      slicing.r_rows);
    stats->strategy = KNN_EXACT; /* until some pass runs another */
  }
  *run = (passes){.plan = {next_batch, close_plan},
                  .ctx = ctx,
                  .inputs = inputs,
                  .stats = stats,
                  .slicing = slicing,
                  .slice.twins = knn_alloc(ctx, slicing.r_rows, sizeof(uint32_t)),
                  .audit = {.place = slicing.r_rows + slicing.s_rows,
                            .count = audited,
                            .twins = knn_alloc(ctx, audited, sizeof(uint32_t))},
                  .audited = knn_alloc(ctx, audited, sizeof(uint32_t))};
  if ((!routed || knn_routing_start(ctx, &run->routing, inputs)) &&
      knn_slices_init(ctx, &run->slices, whole, run->audit.place + audited))
    return &run->plan;
  close_plan(&run->plan);
  return NULL;
}
