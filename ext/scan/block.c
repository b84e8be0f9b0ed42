#include "scan/block.h"

#include "base/memory.h"
#include "scan/priming.h"
#include "scan/quartets.h"

/* Pairs that pass the sift wait in a queue, so that what they need is fetched meanwhile. */
#define QUEUE_SIZE ((size_t)64)
#define STREAMED_ROWS_WORTH_ARRANGING ((size_t)4096)
#define BYTES_PER_POLL ((size_t)1 << 14)

typedef struct pair_queue {
  size_t count;
  uint32_t place[QUEUE_SIZE]; /* of the held row, in its block */
  uint32_t held[QUEUE_SIZE], streamed[QUEUE_SIZE];
  int32_t score[QUEUE_SIZE];
  knn_bounds bounds[QUEUE_SIZE];
} pair_queue;

struct knn_scan_worker {
  knn_tile tile;
  knn_scan *scan;
  knn_refiner refiner;
  knn_panels panels;
  knn_meeting meeting;
  bool held_seek, streamed_seek;
  const knn_codes *held_full, *streamed_full;
  knn_gathered gathered;
  pair_queue queue;
  knn_quartets quartets;
  knn_primer primer;
};

knn_scan_worker *knn_block_worker(knn_scan *scan, int worker) {
  if (!scan->workers[worker]) {
    knn_scan_worker *made = scan->workers[worker] = knn_alloc(scan->ctx, 1, sizeof *made);
    if (!made) return NULL;
    made->scan = scan;
    knn_refiner_init(scan->ctx, &made->refiner, worker, &scan->coder, &scan->problem->s);
  }
  return knn_ok(scan->ctx) ? scan->workers[worker] : NULL;
}

knn_refiner *knn_block_refiner(knn_scan_worker *worker) {
  return &worker->refiner;
}

static float *held_reach(knn_scan_worker *worker, size_t held) {
  return &worker->panels.terms[held / KNN_PANEL_ROWS].reach[held % KNN_PANEL_ROWS];
}

static void bound_pairs(knn_scan_worker *worker) {
  const knn_scan *scan = worker->scan;
  pair_queue *queue = &worker->queue;
  knn_codes held = *worker->held_full;
  knn_codes streamed = *worker->streamed_full;
  for (size_t i = 0; scan->basis.width && i < queue->count; i++)
    queue->score[i] = scan->coder.kernel->product(
        knn_codes_row(&held, queue->held[i]), knn_codes_terms(&held, queue->held[i])->sum,
        knn_codes_row(&streamed, queue->streamed[i]), held.stride);
  for (size_t i = 0; i < queue->count; i++)
    queue->bounds[i] = knn_narrow_bounds_of(scan->coder.form, queue->score[i],
                                            knn_codes_terms(&held, queue->held[i]),
                                            knn_codes_terms(&streamed, queue->streamed[i]));
}

/* Offers each queued pair to its end in `rows`, if that could use it. Returns a bit for each that
 * was offered. The passes are separate so that no load waits for a store or for a cache miss. */
static uint64_t offer_pairs(knn_scan_worker *worker, const uint32_t *rows, const uint32_t *others) {
  knn_lists *lists = &worker->scan->lists;
  const pair_queue *queue = &worker->queue;
  uint64_t useful = 0;
  for (size_t i = 0; i < queue->count; i++)
    useful |= (uint64_t)(queue->bounds[i].lower <= knn_lists_reach(lists, rows[i])) << i;
  for (uint64_t left = useful; left; left &= left - 1)
    knn_prefetch_to_write(knn_lists_row(lists, rows[__builtin_ctzll(left)]));
  for (uint64_t left = useful; left; left &= left - 1) {
    const knn_list *list = knn_lists_row(lists, rows[__builtin_ctzll(left)]);
    knn_prefetch_to_write(list->candidates + list->count);
    if (lists->repeats) knn_prefetch(list->candidates, list->count * sizeof(knn_candidate));
  }
  for (uint64_t left = useful; left; left &= left - 1) {
    int i = __builtin_ctzll(left);
    knn_lists_add(lists, &worker->refiner, rows[i], others[i], queue->bounds[i]);
  }
  return useful;
}

static void drain(knn_scan_worker *worker) {
  pair_queue *queue = &worker->queue;
  bound_pairs(worker);
  if (worker->streamed_seek) offer_pairs(worker, queue->streamed, queue->held);
  if (worker->held_seek) {
    for (uint64_t left = offer_pairs(worker, queue->held, queue->streamed); left;
         left &= left - 1) {
      int i = __builtin_ctzll(left);
      *held_reach(worker, queue->place[i]) = knn_lists_reach(&worker->scan->lists, queue->held[i]);
    }
  }
  queue->count = 0;
}

static bool may_meet(const knn_scan_worker *worker, uint32_t held, uint32_t streamed) {
  const knn_problem *problem = worker->scan->problem;
  uint32_t r = worker->held_seek ? held : streamed;
  uint32_t s = worker->held_seek ? streamed : held;
  return knn_groups_allow(problem, r, s) && s != knn_twin_of(problem, r);
}

/* Queues the hits of the tile's row `i`, which is the streamed span's row `index`. Returns whether
 * that drained the queue. */
static bool queue_hits(knn_scan_worker *worker, size_t panel, size_t i, size_t index) {
  const knn_meeting *meeting = &worker->meeting;
  pair_queue *queue = &worker->queue;
  size_t first = panel * KNN_PANEL_ROWS;
  size_t end = meeting->held.count;
  if (meeting->flow == KNN_BOTH_SEEK_ONCE)
    end = knn_min(end, knn_left(meeting->streamed.first + index, meeting->held.first));
  uint64_t hits = worker->tile.hits[i];
  if (end < first + KNN_PANEL_ROWS) hits &= ((uint64_t)1 << knn_left(end, first)) - 1;
  uint32_t streamed = knn_span_row(meeting->streamed, index);
  bool drained = false;
  size_t count = queue->count;
  for (; hits; hits &= hits - 1) {
    size_t j = (size_t)__builtin_ctzll(hits);
    uint32_t held = knn_span_row(meeting->held, first + j);
    if (!may_meet(worker, held, streamed)) continue;
    queue->place[count] = (uint32_t)(first + j);
    queue->held[count] = held;
    queue->streamed[count] = streamed;
    queue->score[count] = worker->tile.scores[i][j];
    if (++count < QUEUE_SIZE) continue;
    queue->count = count;
    drain(worker);
    drained = true;
    count = 0;
  }
  queue->count = count;
  return drained;
}

static void load_streamed_reach(knn_scan_worker *worker, size_t offset, size_t count) {
  for (size_t i = 0; i < count; i++)
    worker->tile.reach[i] =
        worker->streamed_seek ? knn_lists_reach(&worker->scan->lists,
                                                knn_span_row(worker->meeting.streamed, offset + i))
                              : -INFINITY;
}

static void meet_tile(knn_scan_worker *worker, const knn_codes *codes, size_t offset) {
  const knn_coder *coder = &worker->scan->coder;
  const knn_meeting *meeting = &worker->meeting;
  knn_panels *panels = &worker->panels;
  size_t count = knn_tile_load(&worker->tile, &worker->gathered, codes, meeting->streamed, offset);
  uint32_t present = UINT32_MAX >> (KNN_TILE_ROWS - count);
  uint32_t fetched = worker->scan->basis.width ? 0 : present;
  bool stale = true;
  for (size_t panel = 0; panel < panels->count; panel++) {
    if (meeting->flow == KNN_BOTH_SEEK_ONCE &&
        meeting->held.first + panel * KNN_PANEL_ROWS >= meeting->streamed.first + offset + count)
      break;
    if (stale) load_streamed_reach(worker, offset, count);
    stale = false;
    knn_panels_score(panels, coder, panel, &worker->tile);
    uint32_t rows = coder->kernel->sift(coder->form, &worker->tile, &panels->terms[panel]);
    rows &= present;
    for (uint32_t left = rows & ~fetched; left; left &= left - 1) {
      size_t row = knn_span_row(meeting->streamed, offset + (size_t)__builtin_ctz(left));
      knn_prefetch(knn_codes_row(worker->streamed_full, row), worker->streamed_full->stride);
      __builtin_prefetch(knn_codes_terms(worker->streamed_full, row));
    }
    fetched |= rows;
    for (; rows; rows &= rows - 1) {
      size_t i = (size_t)__builtin_ctz(rows);
      if (!queue_hits(worker, panel, i, offset + i)) continue;
      stale = true;
      if (!knn_poll(worker->scan->ctx, worker->refiner.worker)) return;
    }
  }
}

#define MIXED_GROUPS UINT64_MAX

static uint64_t common_group(knn_span rows, const uint32_t *groups) {
  uint32_t group = groups[knn_span_row(rows, 0)];
  for (size_t i = 1; i < rows.count; i++)
    if (groups[knn_span_row(rows, i)] != group) return MIXED_GROUPS;
  return group;
}

/* The group that no held row may meet. Under group=other, rows stored group by group have one. */
static uint64_t barred_group(const knn_scan_worker *worker) {
  const knn_problem *problem = worker->scan->problem;
  if (problem->options.group_rule != KNN_GROUP_OTHER || !worker->meeting.held.count)
    return MIXED_GROUPS;
  return common_group(worker->meeting.held, (worker->held_seek ? problem->r : problem->s).groups);
}

static bool tile_is_barred(const knn_scan_worker *worker, size_t offset, uint64_t barred) {
  const knn_problem *problem = worker->scan->problem;
  knn_span rows = worker->meeting.streamed;
  rows = knn_span_part(rows, offset, knn_min(KNN_TILE_ROWS, rows.count - offset));
  return common_group(rows, (worker->held_seek ? problem->s : problem->r).groups) == barred;
}

static void meet_tiles(knn_scan_worker *worker, const knn_codes *streamed) {
  knn_scan *scan = worker->scan;
  size_t unpolled = 0;
  uint64_t barred = barred_group(worker);
  for (size_t offset = 0; offset < worker->meeting.streamed.count; offset += KNN_TILE_ROWS) {
    if (barred == MIXED_GROUPS || !tile_is_barred(worker, offset, barred))
      meet_tile(worker, streamed, offset);
    unpolled += KNN_TILE_ROWS * streamed->stride;
    if (unpolled < BYTES_PER_POLL) continue;
    unpolled = 0;
    if (!knn_poll(scan->ctx, worker->refiner.worker) || scan->lists.overflowed) break;
  }
}

static void prime_panels(knn_scan_worker *worker) {
  knn_scan *scan = worker->scan;
  for (size_t i = 0; i < worker->panels.count && knn_poll(scan->ctx, worker->refiner.worker); i++)
    knn_prime(scan, &worker->primer, &worker->meeting, i, &worker->panels, &worker->tile,
              &worker->gathered);
}

void knn_block_meet(knn_scan_worker *worker, const knn_meeting *meeting) {
  knn_scan *scan = worker->scan;
  const knn_kernel *kernel = scan->coder.kernel;
  const knn_codes *r_full = scan->problem->same ? &scan->s_full : &scan->r_full;
  bool held_seek = meeting->flow != KNN_STREAMED_SEEK;
  worker->meeting = *meeting;
  worker->held_seek = held_seek;
  worker->streamed_seek = meeting->flow != KNN_HELD_SEEK;
  worker->held_full = held_seek ? r_full : &scan->s_full;
  worker->streamed_full = held_seek ? &scan->s_full : r_full;
  const knn_codes *held = held_seek ? knn_scan_r_codes(scan) : knn_scan_s_codes(scan);
  const knn_codes *streamed = held_seek ? knn_scan_s_codes(scan) : knn_scan_r_codes(scan);

  if (scan->coder.form == KNN_FORM_EUCLIDEAN && meeting->flow != KNN_BOTH_SEEK_ONCE &&
      meeting->streamed.count >= STREAMED_ROWS_WORTH_ARRANGING)
    worker->meeting.held =
        knn_quartets_arrange(scan->ctx, worker->refiner.worker, &worker->quartets, held,
                             held_seek ? &scan->lists : NULL, meeting->held);
  meeting = &worker->meeting;
  if (!knn_panels_pack(scan->ctx, &worker->panels, &scan->coder, held, meeting->held) ||
      !knn_gathered_reserve(scan->ctx, &worker->gathered, streamed))
    return;
  for (size_t i = 0; i < worker->panels.count * KNN_PANEL_ROWS; i++)
    *held_reach(worker, i) = held_seek && i < meeting->held.count
                                 ? knn_lists_reach(&scan->lists, knn_span_row(meeting->held, i))
                                 : -INFINITY;
  if (kernel->enter) kernel->enter();
  if (meeting->flow == KNN_HELD_PRIME || meeting->flow == KNN_HELD_GAUGE)
    prime_panels(worker);
  else
    meet_tiles(worker, streamed);
  if (kernel->leave) kernel->leave();
  drain(worker);
}

void knn_block_worker_free(knn_scan_worker *worker) {
  if (!worker) return;
  knn_probe_free(&worker->refiner.probe);
  knn_panels_free(&worker->panels);
  knn_gathered_free(&worker->gathered);
  knn_free(worker);
}
