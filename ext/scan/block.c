#include "scan/block.h"

#include "base/memory.h"
#include "scan/panels.h"

/* Pairs that pass the sift wait in a queue, so that what they need is fetched meanwhile. */
#define QUEUE_TARGET ((size_t)48)
#define QUEUE_SIZE (QUEUE_TARGET + KNN_PANEL_ROWS)
#define BYTES_PER_POLL ((size_t)1 << 14)

typedef struct pair {
  uint32_t held; /* its place in the block */
  uint32_t streamed;
  int32_t score;
} pair;

typedef struct offer {
  uint32_t row, position;
  knn_bounds bounds;
  float *held_reach; /* where the panel keeps this row's reach, if it is held */
} offer;

struct knn_scan_worker {
  knn_tile tile;
  knn_scan *scan;
  knn_refiner refiner;
  knn_panels panels;
  knn_meeting meeting;
  bool held_seek, streamed_seek;
  const knn_codes *held_full, *streamed_full;
  size_t queued;
  pair queue[QUEUE_SIZE];
  offer offers[2 * QUEUE_SIZE];
};

knn_scan_worker *knn_block_worker(knn_scan *scan, int worker) {
  if (!scan->workers[worker]) {
    knn_scan_worker *made = scan->workers[worker] = knn_alloc(scan->ctx, 1, sizeof *made);
    if (!made) return NULL;
    const knn_coder *coder = &scan->coder;
    made->scan = scan;
    made->refiner =
        (knn_refiner){.ctx = scan->ctx, .worker = worker, .coder = coder, .s = &scan->problem->s};
    knn_probe_init(scan->ctx, &made->refiner.probe, coder->kernel, coder->metric, coder->shape);
  }
  return knn_ok(scan->ctx) ? scan->workers[worker] : NULL;
}

knn_refiner *knn_block_refiner(knn_scan_worker *worker) {
  return &worker->refiner;
}

static float *held_reach(knn_scan_worker *worker, size_t held) {
  return &worker->panels.terms[held / KNN_PANEL_ROWS].reach[held % KNN_PANEL_ROWS];
}

/* Turns the queued pairs into offers to the rows that could use them. */
static size_t bound_pairs(knn_scan_worker *worker) {
  const knn_scan *scan = worker->scan;
  size_t count = 0;
  for (size_t i = 0; i < worker->queued; i++) {
    pair next = worker->queue[i];
    uint32_t held = knn_span_row(worker->meeting.held, next.held);
    const knn_terms *x = knn_codes_terms(worker->held_full, held);
    const knn_terms *y = knn_codes_terms(worker->streamed_full, next.streamed);
    if (scan->basis.width)
      next.score = scan->coder.kernel->product(knn_codes_row(worker->held_full, held), x->sum,
                                               knn_codes_row(worker->streamed_full, next.streamed),
                                               worker->held_full->stride);
    knn_bounds bounds = knn_bounds_of(scan->coder.form, next.score, x, y);
    if (worker->held_seek) {
      float *reach = held_reach(worker, next.held);
      worker->offers[count] = (offer){held, next.streamed, bounds, reach};
      count += bounds.lower <= *reach;
    }
    if (worker->streamed_seek) {
      worker->offers[count] = (offer){next.streamed, held, bounds, NULL};
      count += bounds.lower <= knn_lists_reach(&scan->lists, next.streamed);
    }
  }
  return count;
}

static void drain(knn_scan_worker *worker) {
  knn_lists *lists = &worker->scan->lists;
  size_t count = bound_pairs(worker);
  worker->queued = 0;
  for (size_t i = 0; i < count; i++) {
    const knn_list *list = knn_lists_row(lists, worker->offers[i].row);
    __builtin_prefetch(list->candidates + list->count, 1);
  }
  for (size_t i = 0; i < count; i++) {
    const offer *next = &worker->offers[i];
    if (next->bounds.lower > knn_lists_reach(lists, next->row)) continue;
    float reach = knn_lists_add(lists, &worker->refiner, next->row, next->position, next->bounds);
    if (next->held_reach) *next->held_reach = reach;
  }
}

static bool may_meet(const knn_scan_worker *worker, uint32_t held, uint32_t streamed) {
  const knn_problem *problem = worker->scan->problem;
  uint32_t r = worker->held_seek ? held : streamed;
  uint32_t s = worker->held_seek ? streamed : held;
  return knn_groups_allow(problem, r, s) && s != knn_twin_of(problem, r);
}

/* Queues the hits of the tile's row `i`, which is the streamed span's row `index`. */
static void queue_hits(knn_scan_worker *worker, size_t panel, size_t i, size_t index) {
  const knn_meeting *meeting = &worker->meeting;
  size_t first = panel * KNN_PANEL_ROWS;
  size_t end = meeting->held.count;
  if (meeting->flow == KNN_BOTH_SEEK_ONCE) {
    size_t place = meeting->streamed.first + index;
    end = knn_min(end, knn_left(place, meeting->held.first));
  }
  uint32_t streamed = knn_span_row(meeting->streamed, index);
  for (uint64_t hits = worker->tile.hits[i]; hits; hits &= hits - 1) {
    size_t j = (size_t)__builtin_ctzll(hits);
    if (first + j >= end) break;
    worker->queue[worker->queued] =
        (pair){(uint32_t)(first + j), streamed, worker->tile.scores[i][j]};
    worker->queued += may_meet(worker, knn_span_row(meeting->held, first + j), streamed);
  }
  const knn_scan *scan = worker->scan;
  if (worker->streamed_seek) __builtin_prefetch(knn_lists_row(&scan->lists, streamed), 1);
  if (scan->basis.width)
    knn_prefetch(knn_codes_row(worker->streamed_full, streamed), worker->streamed_full->stride);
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
  size_t count = knn_panels_stream(panels, codes, meeting->streamed, offset, &worker->tile);
  uint32_t present = UINT32_MAX >> (KNN_TILE_ROWS - count);
  bool stale = true;
  for (size_t panel = 0; panel < panels->count; panel++) {
    if (meeting->flow == KNN_BOTH_SEEK_ONCE &&
        meeting->held.first + panel * KNN_PANEL_ROWS >= meeting->streamed.first + offset + count)
      break;
    if (stale) load_streamed_reach(worker, offset, count);
    stale = false;
    knn_panels_score(panels, coder, panel, &worker->tile);
    uint32_t rows = coder->kernel->sift(coder->form, &worker->tile, &panels->terms[panel]);
    for (rows &= present; rows; rows &= rows - 1) {
      size_t i = (size_t)__builtin_ctz(rows);
      queue_hits(worker, panel, i, offset + i);
      if (worker->queued < QUEUE_TARGET) continue;
      drain(worker);
      stale = true;
      if (!knn_poll(worker->scan->ctx, worker->refiner.worker)) return;
    }
  }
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

  if (!knn_panels_pack(scan->ctx, &worker->panels, &scan->coder, held, meeting->held)) return;
  for (size_t i = 0; i < worker->panels.count * KNN_PANEL_ROWS; i++)
    *held_reach(worker, i) = held_seek && i < meeting->held.count
                                 ? knn_lists_reach(&scan->lists, knn_span_row(meeting->held, i))
                                 : -INFINITY;
  if (kernel->enter) kernel->enter();
  size_t unpolled = 0;
  for (size_t offset = 0; offset < meeting->streamed.count; offset += KNN_TILE_ROWS) {
    meet_tile(worker, streamed, offset);
    unpolled += KNN_TILE_ROWS * held->stride;
    if (unpolled < BYTES_PER_POLL) continue;
    unpolled = 0;
    if (!knn_poll(scan->ctx, worker->refiner.worker) || scan->lists.overflowed) break;
  }
  if (kernel->leave) kernel->leave();
  drain(worker);
}

void knn_block_worker_free(knn_scan_worker *worker) {
  if (!worker) return;
  knn_probe_free(&worker->refiner.probe);
  knn_panels_free(&worker->panels);
  knn_free(worker);
}
