#include "scan/scan.h"

#include "base/memory.h"
#include "scan/block.h"
#include "scan/panels.h"
#include "scan/sketching.h"

#define LONGEST_PIECE ((size_t)1 << 15)
#define SHORTEST_PIECE ((size_t)1 << 10)
#define TASKS_PER_THREAD ((size_t)8)
#define COLLECTED_PER_TASK ((size_t)32)
#define BATCH_BYTES ((size_t)16 << 20)

#define COMFORT_BYTES ((size_t)20 << 20)

static bool code_s(knn_scan *scan) {
  const knn_rows *s = &scan->problem->s;
  size_t coded = s->count * knn_codes_row_bytes(&scan->coder, &scan->basis);
  scan->memory = knn_max(knn_left(scan->budget, coded), scan->budget / 8);
  return knn_codes_make(scan->ctx, &scan->coder, &scan->basis, s, 0, s->count, &scan->s_full,
                        &scan->s_sketches);
}

bool knn_scan_open(knn_scan *scan, knn_context *ctx, const knn_problem *problem, size_t memory,
                   double pairs, bool sketches, knn_stats *stats) {
  *scan = (knn_scan){.ctx = ctx, .problem = problem, .stats = stats, .budget = memory};
  const knn_rows *s = &problem->s;
  const knn_kernel *kernel =
      knn_kernel_pick(ctx, problem->options.kernel, pairs * (double)s->shape.dimensions);
  scan->workers = knn_alloc(ctx, (size_t)ctx->threads, sizeof(knn_scan_worker *));
  if (!knn_ok(ctx) || !knn_coder_fit(ctx, &scan->coder, kernel, problem->options.metric, s))
    return false;
  stats->kernel = kernel->id;
  knn_lists_init(&scan->lists, ctx, problem, &scan->coder);
  return (!sketches || knn_sketching_choose(ctx, &scan->basis, &scan->coder, problem, pairs)) &&
         code_s(scan);
}

bool knn_scan_add_sketches(knn_scan *scan, double pairs) {
  return knn_sketching_choose(scan->ctx, &scan->basis, &scan->coder, scan->problem, pairs) &&
         (!scan->basis.width || code_s(scan));
}

static size_t window_row_bytes(const knn_scan *scan) {
  size_t coded = scan->problem->same ? 0 : knn_codes_row_bytes(&scan->coder, &scan->basis);
  return coded + knn_lists_row_bytes(&scan->lists);
}

size_t knn_scan_window_limit(const knn_scan *scan) {
  /* Lists with no set length start small, and need most of the memory to grow into. */
  size_t memory = scan->lists.tracked ? scan->memory - scan->memory / 8 : scan->memory / 4;
  return knn_max(memory / window_row_bytes(scan), 1);
}

/* A full list can be measured instead of growing, so lists that are large already get little. */
static size_t comfortable_growth(const knn_scan *scan, size_t count) {
  return knn_left(COMFORT_BYTES, count * scan->lists.list_bytes / 4) +
         count * knn_shape_bytes(scan->problem->r.shape) / 32;
}

bool knn_scan_begin(knn_scan *scan, size_t first, size_t count) {
  const knn_problem *problem = scan->problem;
  size_t spare = knn_left(scan->memory, count * window_row_bytes(scan));
  if (scan->lists.tracked) spare = knn_min(spare, comfortable_growth(scan, count));
  knn_free(scan->homes);
  scan->homes = NULL;
  return knn_lists_reset(&scan->lists, first, count, spare) &&
         (problem->same || knn_codes_make(scan->ctx, &scan->coder, &scan->basis, &problem->r, first,
                                          count, &scan->r_full, &scan->r_sketches));
}

bool knn_scan_set_homes(knn_scan *scan, const uint32_t *homes) {
  scan->homes = knn_alloc(scan->ctx, scan->lists.count, sizeof *homes);
  if (scan->homes) memcpy(scan->homes, homes, scan->lists.count * sizeof *homes);
  return scan->homes;
}

double knn_scan_pace(const knn_scan *scan) {
  return knn_kernel_pair_cost(scan->coder.kernel, knn_scan_s_codes(scan)->stride);
}

/* Meetings cut into tasks: a block of held rows against a piece of the streamed ones. */
typedef struct schedule {
  knn_scan *scan;
  const knn_meeting *meetings;
  size_t count, block_rows, piece_rows;
  size_t *first_tasks;
} schedule;

static uint64_t pairs_in(const knn_meeting *meeting) {
  uint64_t pairs = (uint64_t)meeting->held.count * meeting->streamed.count;
  if (meeting->flow != KNN_BOTH_SEEK_ONCE) return pairs;
  size_t end = meeting->streamed.first + meeting->streamed.count;
  for (size_t i = meeting->held.first + meeting->held.count;
       i-- > knn_max(meeting->held.first, meeting->streamed.first);)
    pairs -= knn_min(i + 1, end) - meeting->streamed.first;
  return pairs;
}

static void run_task(void *job, size_t task, int worker_number) {
  const schedule *plan = job;
  size_t low = 0;
  for (size_t high = plan->count; high - low > 1;) {
    size_t middle = low + (high - low) / 2;
    *(plan->first_tasks[middle] <= task ? &low : &high) = middle;
  }
  knn_meeting part = plan->meetings[low];
  task -= plan->first_tasks[low];
  size_t blocks = knn_divide_up(part.held.count, plan->block_rows);
  size_t held = task % blocks * plan->block_rows;
  size_t streamed = task / blocks * plan->piece_rows;
  part.held = knn_span_part(part.held, held, knn_min(plan->block_rows, part.held.count - held));
  part.streamed = knn_span_part(part.streamed, streamed,
                                knn_min(plan->piece_rows, part.streamed.count - streamed));
  knn_scan_worker *worker = knn_block_worker(plan->scan, worker_number);
  if (!worker || plan->scan->lists.overflowed) return;
  knn_progress_advance(&plan->scan->ctx->progress, pairs_in(&part));
  if (part.flow == KNN_BOTH_SEEK_ONCE) {
    /* Only the streamed rows that are also held need care. */
    knn_meeting diagonal = part;
    size_t from = knn_min(knn_left(part.held.first, part.streamed.first), part.streamed.count);
    size_t to = knn_min(knn_left(part.held.first + part.held.count, part.streamed.first),
                        part.streamed.count);
    diagonal.streamed = knn_span_part(part.streamed, from, to - from);
    if (diagonal.streamed.count) knn_block_meet(worker, &diagonal);
    part.streamed = knn_span_part(part.streamed, to, part.streamed.count - to);
    part.flow = KNN_BOTH_SEEK;
  }
  if (part.streamed.count) knn_block_meet(worker, &part);
}

static size_t count_tasks(schedule *plan) {
  size_t tasks = 0;
  for (size_t i = 0; i < plan->count; i++) {
    plan->first_tasks[i] = tasks;
    tasks += knn_divide_up(plan->meetings[i].held.count, plan->block_rows) *
             knn_divide_up(plan->meetings[i].streamed.count, plan->piece_rows);
  }
  return tasks;
}

bool knn_scan_run(knn_scan *scan, const knn_meeting *meetings, size_t count) {
  schedule plan = {scan,          meetings,
                   count,         knn_panels_best_rows(knn_scan_s_codes(scan)->stride),
                   LONGEST_PIECE, knn_alloc(scan->ctx, count, sizeof(size_t))};
  if (!plan.first_tasks) return false;
  size_t wanted = scan->ctx->threads > 1 ? TASKS_PER_THREAD * (size_t)scan->ctx->threads : 1;
  size_t tasks;
  while ((tasks = count_tasks(&plan)) < wanted) {
    if (plan.piece_rows > 8 * SHORTEST_PIECE ||
        (plan.block_rows <= KNN_PANEL_ROWS && plan.piece_rows > SHORTEST_PIECE))
      plan.piece_rows /= 2;
    else if (plan.block_rows > KNN_PANEL_ROWS)
      plan.block_rows = knn_round_up(plan.block_rows / 2, KNN_PANEL_ROWS);
    else
      break;
  }
  double time = 0;
  for (size_t i = 0; i < count; i++) {
    uint64_t pairs = pairs_in(&meetings[i]);
    scan->stats->pairs += pairs;
    time += (double)pairs * knn_scan_pace(scan) + 1000 * (double)meetings[i].held.count;
  }
  knn_parallel(scan->ctx, tasks, time, run_task, &plan);
  knn_free(plan.first_tasks);
  return knn_ok(scan->ctx);
}

typedef struct collection {
  knn_scan *scan;
  knn_span rows;
  knn_span turns; /* the order in which to take them */
  knn_batch *batch;
} collection;

static void collect_task(void *argument, size_t item, int worker_number) {
  const collection *job = argument;
  knn_lists *lists = &job->scan->lists;
  const knn_rows *r = &job->scan->problem->r;
  knn_scan_worker *worker = knn_block_worker(job->scan, worker_number);
  size_t end = knn_min((item + 1) * COLLECTED_PER_TASK, job->rows.count);
  for (size_t turn = item * COLLECTED_PER_TASK;
       turn < end && knn_poll(job->scan->ctx, worker_number); turn++) {
    size_t i = knn_span_row(job->turns, turn);
    if (turn + 1 < end) {
      size_t next = knn_span_row(job->turns, turn + 1);
      knn_prefetch(knn_lists_row(lists, knn_span_row(job->rows, next)), lists->list_bytes);
      knn_prefetch(knn_row(r, knn_span_row(job->rows, next)), knn_shape_bytes(r->shape));
      knn_prefetch_to_write(knn_batch_list(job->batch, next));
    }
    job->batch->lengths[i] =
        (uint32_t)knn_lists_finish(lists, knn_block_refiner(worker), knn_span_row(job->rows, i),
                                   knn_batch_list(job->batch, i));
  }
}

bool knn_scan_collect(knn_scan *scan, knn_span rows, knn_batch *batch) {
  uint32_t *rooms = knn_alloc(scan->ctx, rows.count, sizeof *rooms);
  if (!rooms) return false;
  for (size_t i = 0; i < rows.count; i++)
    rooms[i] = (uint32_t)knn_lists_length_limit(&scan->lists, knn_span_row(rows, i));
  bool ok = knn_batch_reset(scan->ctx, batch, rows.first, rows.count, 0, rooms);
  knn_free(rooms);
  if (!ok) return false;
  double time = (double)batch->starts[rows.count] * (60 + 0.3 * (double)scan->coder.padded);
  uint32_t *turns = NULL;
  if (scan->homes && !rows.order)
    turns = knn_sort_by_key(scan->ctx, (knn_span){NULL, 0, rows.count},
                            scan->homes + (rows.first - scan->lists.first));
  collection job = {scan, rows, {turns, 0, rows.count}, batch};
  knn_parallel(scan->ctx, knn_divide_up(rows.count, COLLECTED_PER_TASK), time, collect_task, &job);
  knn_free(turns);
  return knn_ok(scan->ctx);
}

bool knn_scan_collect_next(knn_scan *scan, size_t first, size_t end, knn_batch *batch) {
  size_t room = knn_min(BATCH_BYTES, scan->memory / 8) / sizeof(knn_neighbour);
  size_t count = 0;
  for (size_t used = 0; first + count < end && used <= room; count++)
    used += knn_lists_length_limit(&scan->lists, first + count) + 1;
  return knn_scan_collect(scan, (knn_span){NULL, first, count}, batch);
}

void knn_scan_close(knn_scan *scan) {
  for (int i = 0; scan->workers && i < scan->ctx->threads; i++)
    knn_block_worker_free(scan->workers[i]);
  knn_free(scan->workers);
  knn_free(scan->homes);
  knn_lists_free(&scan->lists);
  knn_codes_free(&scan->s_full);
  knn_codes_free(&scan->s_sketches);
  knn_codes_free(&scan->r_full);
  knn_codes_free(&scan->r_sketches);
  knn_basis_free(&scan->basis);
  knn_coder_free(&scan->coder);
}
