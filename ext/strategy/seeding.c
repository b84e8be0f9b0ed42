#include "strategy/seeding.h"

#include "base/memory.h"

#define MOST_TARGETS ((size_t)2048)
#define SEEKERS_PER_TASK ((size_t)1024)

typedef struct seeding {
  knn_scan *scan;
  knn_cells *cells;
  knn_span seekers; /* by cell */
  const size_t *starts;
} seeding;

typedef struct cell_work {
  knn_scan *scan;
  knn_span seekers, members;
  size_t padded, tried;
  knn_probe probe;
  knn_neighbour *items;
} cell_work;

static void put_barred_last(const cell_work *work, uint32_t row, float *keys) {
  float last = keys[0];
  for (size_t j = 1; j < work->members.count; j++) last = keys[j] > last ? keys[j] : last;
  for (size_t j = 0; j < work->members.count; j++)
    if (!knn_groups_allow(work->scan->problem, row, knn_span_row(work->members, j))) keys[j] = last;
}

static void seed_row(void *argument, size_t i, float *keys, uint32_t *numbers) {
  cell_work *work = argument;
  const knn_problem *problem = work->scan->problem;
  knn_lists *lists = &work->scan->lists;
  uint32_t row = knn_span_row(work->seekers, i);
  if (i + 1 < work->seekers.count)
    knn_prefetch(knn_row(&problem->r, knn_span_row(work->seekers, i + 1)),
                 knn_shape_bytes(problem->r.shape));
  if (problem->options.group_rule != KNN_GROUP_ANY) put_barred_last(work, row, keys);
  work->probe.kernel->smallest(keys, work->padded, work->tried, numbers);
  knn_probe_set(&work->probe, problem->r.shape.type, knn_row(&problem->r, row));
  knn_nearest nearest =
      knn_nearest_start(&problem->options, knn_twin_of(problem, row), work->items, lists->limit);
  for (size_t j = 0; j < work->tried; j++) {
    uint32_t member = knn_span_row(work->members, numbers[j]);
    if (member != nearest.twin && knn_groups_allow(problem, row, member))
      knn_nearest_offer(&nearest, knn_measure(&work->probe, knn_row(&problem->s, member)), member);
  }
  knn_lists_restrict(lists, row, nearest.reach);
}

static void seed_cell(const seeding *job, size_t cell, knn_span seekers, cell_work *work,
                      int worker) {
  knn_scan *scan = job->scan;
  knn_cells_worker *own = &job->cells->workers[worker];
  knn_span members = knn_cells_members(job->cells, cell);
  members.count = knn_min(members.count, MOST_TARGETS);
  if (members.count < work->tried ||
      !knn_targets_set(scan->ctx, &own->targets, &scan->coder, knn_scan_s_codes(scan), members,
                       scan->coder.form == KNN_FORM_INNER))
    return;
  work->seekers = seekers;
  work->members = members;
  work->padded = own->targets.padded;
  knn_rank(scan->ctx, worker, &own->ranker, &scan->coder, &own->targets, knn_scan_r_codes(scan),
           seekers, seed_row, work);
}

static void seed_task(void *argument, size_t item, int worker) {
  const seeding *job = argument;
  knn_scan *scan = job->scan;
  const knn_coder *coder = &scan->coder;
  size_t limit = scan->lists.limit;
  /* One may be the twin, and sketches rank less truly than full codes. */
  cell_work work = {.scan = scan,
                    .tried = limit + 1 + (scan->basis.width ? limit / 4 : 0),
                    .items = knn_alloc(scan->ctx, limit, sizeof(knn_neighbour))};
  knn_probe_init(scan->ctx, &work.probe, coder->kernel, coder->metric, coder->shape);
  size_t first = item * SEEKERS_PER_TASK;
  size_t end = knn_min(first + SEEKERS_PER_TASK, job->seekers.count);
  for (size_t cell = 0; first < end && knn_ok(scan->ctx); cell++) {
    size_t count = knn_left(knn_min(job->starts[cell + 1], end), first);
    if (count) seed_cell(job, cell, knn_span_part(job->seekers, first, count), &work, worker);
    first += count;
  }
  knn_probe_free(&work.probe);
  knn_free(work.items);
}

bool knn_seed(knn_scan *scan, knn_cells *cells, bool at_home) {
  knn_span window = {NULL, scan->lists.first, scan->lists.count};
  uint32_t *homes = scan->homes = knn_alloc(scan->ctx, window.count, sizeof *homes);
  uint32_t *seekers = knn_alloc(scan->ctx, window.count, sizeof *seekers);
  size_t *starts = knn_alloc(scan->ctx, cells->count + 1, sizeof *starts);
  if (at_home && homes)
    memcpy(homes, cells->homes, window.count * sizeof *homes);
  else
    knn_cells_route(cells, knn_scan_r_codes(scan), window, 1, homes);
  if (knn_ok(scan->ctx)) {
    knn_bucket_rows(window, homes, 1, cells->count, starts, seekers);
    seeding job = {scan, cells, {seekers, 0, window.count}, starts};
    knn_parallel(scan->ctx, knn_divide_up(window.count, SEEKERS_PER_TASK),
                 1000 * (double)window.count, seed_task, &job);
  }
  knn_free(seekers);
  knn_free(starts);
  return knn_ok(scan->ctx);
}
