#include "sqlite/graph_patch.h"

#include <math.h>

#include "base/memory.h"
#include "sqlite/graph_store.h"

/* A whole self-join scores each pair once for both its ends, so it wins well before every row has
 * to be joined again. */
#define MOST_ROWS_SHARE 0.4

/* Patching is exact, but removing the rows that an inexact join served best lowers its recall. With
 * this share of them gone, a recall of 0.8 or more has lost under 0.005. */
#define MOST_DRIFT_SHARE 0.02

typedef struct patcher {
  knn_draft *draft;
  knn_graph *graph;
  knn_job *job;
  knn_context *ctx;
  size_t rows, stale;            /* how many there are, and how many are marked KNN_ROW_NEW_LIST */
  double *reach;                 /* by position: nothing farther can enter the row's list */
  knn_shelf old_ends, old_items; /* the stored lists, by position and with kept rows only */
  knn_stored stored;
} patcher;

static bool worth_patching(const patcher *patch) {
  return knn_ok(patch->ctx) && (double)patch->stale <= MOST_ROWS_SHARE * (double)patch->rows;
}

static bool may_patch(const patcher *patch) {
  const knn_options *options = &patch->graph->settings.engine;
  const knn_graph_state *state = &patch->graph->state;
  bool exact = options->strategy == KNN_EXACT || options->strategy == KNN_BNLJ;
  double drift = (double)state->drift + (double)patch->draft->gone.count;
  return options->metric != KNN_NPSIM && options->k && patch->draft->fresh < patch->rows &&
         (exact || drift <= MOST_DRIFT_SHARE * (double)patch->rows) &&
         (knn_keys_typed(state->key_types) ||
          !knn_keys_typed(knn_draft_rows(patch->draft)->ids.types));
}

static void mark_stale(patcher *patch, size_t row) {
  patch->stale += !(patch->draft->marks[row] & KNN_ROW_NEW_LIST);
  patch->draft->marks[row] |= KNN_ROW_NEW_LIST;
}

/* Moves to the next entry of the fetched list. Its position is KNN_NO_ROW unless the row is kept.
 */
static bool next_neighbour(patcher *patch, knn_neighbour *neighbour) {
  uint32_t now;
  if (!knn_stored_next(patch->job, patch->graph, &patch->stored) ||
      !knn_draft_position(patch->draft, &patch->stored.record.key, &now))
    return false;
  bool kept = now != KNN_NO_ROW && patch->draft->marks[now] & KNN_ROW_KEPT;
  *neighbour = (knn_neighbour){patch->stored.record.distance, kept ? now : KNN_NO_ROW};
  return true;
}

static bool fetch_list(patcher *patch, knn_ids *keys, size_t index) {
  knn_value key;
  return knn_poll_now_and_then(patch->ctx, index) && knn_ids_get(patch->ctx, keys, index, &key) &&
         knn_store_fetch(patch->job, patch->graph, KNN_RECORD_LIST, &key, &patch->stored);
}

static void read_kept_list(patcher *patch, size_t row) {
  if (!fetch_list(patch, &knn_draft_rows(patch->draft)->ids, row)) return;
  uint64_t length = 0;
  knn_neighbour neighbour = {0};
  for (; knn_poll_now_and_then(patch->ctx, (size_t)length) && next_neighbour(patch, &neighbour);
       length++) {
    if (neighbour.position == KNN_NO_ROW)
      mark_stale(patch, row);
    else
      knn_spool_append(patch->ctx, &patch->old_items.spool, &neighbour, sizeof neighbour);
  }
  patch->reach[row] = length < patch->graph->settings.engine.k ? INFINITY : neighbour.distance;
}

static bool read_old_lists(patcher *patch) {
  uint8_t *marks = patch->draft->marks;
  for (size_t row = 0; row < patch->rows && worth_patching(patch); row++) {
    if (marks[row] & KNN_ROW_KEPT)
      read_kept_list(patch, row);
    else
      marks[row] |= KNN_ROW_NEW_LIST | KNN_ROW_NEW_REVERSE;
    knn_spool_append(patch->ctx, &patch->old_ends.spool, &patch->old_items.spool.size,
                     sizeof(uint64_t));
  }
  knn_ids *gone = &patch->draft->gone;
  for (size_t i = 0; i < gone->count && worth_patching(patch) && fetch_list(patch, gone, i); i++)
    for (knn_neighbour neighbour; next_neighbour(patch, &neighbour);)
      if (neighbour.position != KNN_NO_ROW) marks[neighbour.position] |= KNN_ROW_NEW_REVERSE;
  knn_store_rest(patch->graph);
  return worth_patching(patch);
}

/* Copies the rows whose marks under `mask` are `wanted` to the run's second dataset. Their ids
 * there are their positions in the first. */
static knn_dataset *select_rows(patcher *patch, unsigned mask, unsigned wanted) {
  const knn_snapshot *all = &knn_draft_rows(patch->draft)->snapshot;
  knn_dataset *part = &patch->draft->results.run.datasets[1];
  size_t size = knn_shape_bytes(all->shape);
  uint8_t *vector = knn_alloc(patch->ctx, 1, size);
  part->snapshot.shape = all->shape;
  for (size_t row = 0; row < patch->rows && knn_poll_now_and_then(patch->ctx, row); row++) {
    uint32_t group;
    uint32_t *grouped = all->groups.size ? &group : NULL;
    knn_value position = knn_integer_value((int64_t)row);
    if ((patch->draft->marks[row] & mask) == wanted &&
        knn_spool_read(patch->ctx, &all->vectors, (uint64_t)row * size, vector, size) &&
        (!grouped ||
         knn_spool_read(patch->ctx, &all->groups, row * sizeof group, &group, sizeof group)) &&
        knn_snapshot_add(patch->ctx, &part->snapshot, vector, grouped))
      knn_ids_add(patch->ctx, &part->ids, &position);
  }
  knn_free(vector);
  return part;
}

static void begin_join(knn_join_run *run, knn_dataset *r, knn_dataset *s, uint64_t k) {
  run->r = r;
  run->s = s;
  run->settings.engine.k = k;
  run->settings.engine.strategy = KNN_EXACT;
}

/* Makes the run the whole self-join again. */
static void end_join(const patcher *patch) {
  knn_join_run *run = &patch->draft->results.run;
  knn_join_run_rewind(run);
  knn_dataset_free(patch->ctx, &run->datasets[1]);
  knn_spool_free(patch->ctx, &run->twins);
  run->r = run->s = &run->datasets[0];
  run->settings.engine.k = patch->graph->settings.engine.k;
  run->settings.engine.strategy = patch->graph->settings.engine.strategy;
}

/* Marks the rows whose nearest fresh row is within their reach. */
static bool find_reached(patcher *patch) {
  knn_join_run *run = &patch->draft->results.run;
  if (!patch->draft->fresh) return true;
  begin_join(run, knn_draft_rows(patch->draft), select_rows(patch, KNN_ROW_KEPT, 0), 1);
  for (const knn_batch *batch; worth_patching(patch) && (batch = knn_join_run_next(run));)
    for (size_t i = 0; i < batch->count; i++)
      if (batch->lengths[i] && knn_batch_list(batch, i)->distance <= patch->reach[batch->first + i])
        mark_stale(patch, batch->first + i);
  end_join(patch);
  return worth_patching(patch);
}

static bool get_old_list(patcher *patch, size_t row, const knn_neighbour **list, size_t *length) {
  uint64_t start;
  size_t size;
  if (!knn_shelf_extent(patch->ctx, &patch->old_ends, row, &start, &size)) return false;
  *length = size / sizeof **list;
  return !size || (*list = knn_shelf_view(patch->ctx, &patch->old_items, start, size));
}

/* The rows that are in one of two lists but not in the other have a new reverse list. */
static void mark_difference(uint8_t *marks, const knn_neighbour *const lists[2],
                            const size_t lengths[2]) {
  for (int side = 0; side < 2; side++)
    for (size_t i = 0; i < lengths[side]; i++) marks[lists[side][i].position] ^= KNN_ROW_FLIPPED;
  for (int side = 0; side < 2; side++)
    for (size_t i = 0; i < lengths[side]; i++) {
      uint8_t *mark = &marks[lists[side][i].position];
      if (*mark & KNN_ROW_FLIPPED) *mark = (*mark ^ KNN_ROW_FLIPPED) | KNN_ROW_NEW_REVERSE;
    }
}

/* Keeps every row's list in turn: the old one, or the next that the join gives. */
static void assemble(patcher *patch) {
  enum { OLD, NEW };
  knn_results *results = &patch->draft->results;
  const knn_batch *batch = NULL;
  size_t taken = 0;
  for (size_t row = 0; row < patch->rows && knn_poll_now_and_then(patch->ctx, row); row++) {
    const knn_neighbour *lists[2] = {NULL, NULL};
    size_t lengths[2];
    if (!get_old_list(patch, row, &lists[OLD], &lengths[OLD])) return;
    int chosen = patch->draft->marks[row] & KNN_ROW_NEW_LIST ? NEW : OLD;
    if (chosen == NEW) {
      if (!batch || taken == batch->count) {
        if (!(batch = knn_join_run_next(&results->run))) return;
        taken = 0;
      }
      lists[NEW] = knn_batch_list(batch, taken);
      lengths[NEW] = batch->lengths[taken++];
      mark_difference(patch->draft->marks, lists, lengths);
    }
    knn_results_keep(results, lists[chosen], lengths[chosen]);
  }
}

static void join_stale_rows(patcher *patch) {
  knn_join_run *run = &patch->draft->results.run;
  begin_join(run, select_rows(patch, KNN_ROW_NEW_LIST, KNN_ROW_NEW_LIST),
             knn_draft_rows(patch->draft), run->settings.engine.k);
  for (uint32_t row = 0; row < patch->rows && knn_poll_now_and_then(patch->ctx, row); row++)
    if (patch->draft->marks[row] & KNN_ROW_NEW_LIST)
      knn_spool_append(patch->ctx, &run->twins, &row, sizeof row);
  assemble(patch);
  end_join(patch);
}

bool knn_patch_lists(knn_draft *draft, knn_graph *graph) {
  knn_job *job = knn_draft_job(draft);
  patcher patch = {.draft = draft,
                   .graph = graph,
                   .job = job,
                   .ctx = &job->ctx,
                   .rows = knn_draft_rows(draft)->ids.count,
                   .stale = draft->fresh,
                   .stored.in_order = true};
  if (!may_patch(&patch)) return true;
  patch.reach = knn_alloc(patch.ctx, patch.rows, sizeof *patch.reach);
  draft->patched = read_old_lists(&patch) && find_reached(&patch);
  if (draft->patched) join_stale_rows(&patch);
  knn_free(patch.reach);
  knn_free(patch.stored.bytes);
  knn_shelf_free(patch.ctx, &patch.old_ends);
  knn_shelf_free(patch.ctx, &patch.old_items);
  return knn_ok(patch.ctx);
}
