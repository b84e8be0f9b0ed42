#include "sqlite/graph_save.h"

#include "base/memory.h"
#include "sqlite/graph_current.h"
#include "sqlite/graph_source.h"
#include "sqlite/graph_store.h"
#include "sqlite/graph_triggers.h"

#define ROSTER_CHUNK_ROWS 4096

typedef struct saver {
  knn_job *job; /* the draft's */
  knn_graph *graph;
  knn_draft *draft;
  knn_ids *keys;
  knn_stored stored;
} saver;

static bool add_row(saver *save, size_t position, uint64_t word) {
  knn_value key;
  return knn_ids_get(&save->job->ctx, save->keys, position, &key) &&
         knn_stored_add(save->job, &save->stored, &key, word);
}

static bool put_record_of(saver *save, size_t row) {
  knn_value key;
  return knn_ids_get(&save->job->ctx, save->keys, row, &key) &&
         knn_store_put(save->job, save->graph, &key, &save->stored);
}

static bool save_list(saver *save, size_t row, int64_t slot) {
  const knn_neighbour *list = NULL;
  size_t length;
  if (!knn_results_list(&save->draft->results, row, &list, &length)) return false;
  knn_stored_begin(&save->stored, save->graph, KNN_RECORD_LIST, slot);
  for (size_t i = 0; i < length && knn_poll_now_and_then(&save->job->ctx, i); i++)
    add_row(save, list[i].position, (knn_record){.distance = list[i].distance}.word);
  return put_record_of(save, row);
}

static bool save_reverse(saver *save, size_t row, int64_t slot) {
  const knn_entry *places = NULL;
  size_t count;
  if (!knn_results_places(&save->draft->results, (uint32_t)row, &places, &count)) return false;
  knn_stored_begin(&save->stored, save->graph, KNN_RECORD_REVERSE, slot);
  for (size_t i = 0; i < count && knn_poll_now_and_then(&save->job->ctx, i); i++)
    if (places[i].key == row) add_row(save, (size_t)(places[i].value >> 32), 0);
  return put_record_of(save, row);
}

static bool remove_old_rows(saver *save) {
  knn_ids *gone = &save->draft->gone;
  if (!save->draft->patched) return knn_store_clear(save->job, save->graph);
  for (size_t i = 0; i < gone->count && knn_poll_now_and_then(&save->job->ctx, i); i++) {
    knn_value key;
    if (knn_ids_get(&save->job->ctx, gone, i, &key)) knn_store_remove(save->job, save->graph, &key);
  }
  return knn_ok(&save->job->ctx);
}

static bool save_rows(saver *save) {
  const unsigned both = KNN_ROW_NEW_LIST | KNN_ROW_NEW_REVERSE;
  for (size_t row = 0; row < save->keys->count && knn_poll_now_and_then(&save->job->ctx, row);
       row++) {
    unsigned marks = save->draft->patched ? save->draft->marks[row] : both;
    knn_value key;
    int64_t slot;
    if (!(marks & both) || !knn_ids_get(&save->job->ctx, save->keys, row, &key) ||
        !knn_store_claim(save->job, save->graph, &key, !(marks & KNN_ROW_KEPT), &slot))
      continue;
    if (marks & KNN_ROW_NEW_LIST) save_list(save, row, slot);
    if (marks & KNN_ROW_NEW_REVERSE) save_reverse(save, row, slot);
  }
  return knn_ok(&save->job->ctx);
}

static bool save_roster(saver *save) {
  knn_value slot = knn_integer_value(0);
  for (size_t row = 0; row < save->keys->count && knn_poll(&save->job->ctx, 0); slot.integer++) {
    knn_stored_begin(&save->stored, save->graph, KNN_RECORD_ROSTER, slot.integer);
    for (size_t end = knn_min(row + ROSTER_CHUNK_ROWS, save->keys->count); row < end; row++)
      add_row(save, row, save->draft->fingerprints[row]);
    knn_store_put(save->job, save->graph, &slot, &save->stored);
  }
  return knn_store_cut_roster(save->job, save->graph, slot.integer);
}

/* A statement that fails inside a transaction need not undo what it wrote. So the state says that
 * nothing is stored until everything is, and the new token ends every draft that built on it. */
static bool save_draft(knn_job *job, knn_graph *graph, knn_draft *draft) {
  knn_graph_state *state = &graph->state;
  saver save = {knn_draft_job(draft), graph, draft, &knn_draft_rows(draft)->ids, {.size = 0}};
  state->rows = -1;
  state->key_types = save.keys->types | (draft->patched ? state->key_types : 0);
  state->drift =
      draft->patched ? (int64_t)knn_min((size_t)state->drift + draft->gone.count, KNN_MAX_ROWS) : 0;
  state->dimensions = (int64_t)knn_draft_rows(draft)->snapshot.shape.dimensions;
  if (!draft->patched)
    state->recall = (int64_t)(draft->results.run.report.engine.recall * KNN_RECALL_UNIT);
  graph->saves++;
  if (knn_triggers_renew_token(job, graph) && knn_shadow_write_state(job, graph) &&
      remove_old_rows(&save) && save_rows(&save) && save_roster(&save))
    state->rows = (int64_t)save.keys->count;
  knn_free(save.stored.bytes);
  return knn_job_inherit(job, save.job);
}

static bool check_idle(knn_job *job, const knn_graph *graph) {
  if (!graph->walkers) return true;
  job->code = SQLITE_LOCKED_VTAB;
  return knn_fail(&job->ctx, KNN_HOST_ERROR,
                  "knn_graph: %s cannot be written while a statement is scanning it", graph->name);
}

static bool ensure_token_table(knn_job *job, const knn_graph *graph) {
  return knn_graph_has_table(job, graph, graph->name, "changes") || knn_triggers_create(job, graph);
}

/* The triggers come after the lists: were a failure to come between them, they could vouch for
 * lists that are out of date. */
static bool store_changes(knn_job *job, knn_graph *graph) {
  knn_draft *draft = graph->draft;
  if (draft->unchanged ? knn_triggers_renew_token(job, graph) : save_draft(job, graph, draft)) {
    if (!graph->watched && knn_triggers_remove(job, graph)) knn_triggers_install(job, graph);
    knn_shadow_write_state(job, graph);
  }
  knn_graph_forget(graph);
  return knn_ok(&job->ctx);
}

bool knn_graph_refresh(knn_job *job, knn_graph *graph) {
  if (!knn_graph_catch_up(job, graph, KNN_DRAFT_SAVE)) return false;
  return knn_graph_is_clean(graph) ||
         (check_idle(job, graph) && (graph->watched || ensure_token_table(job, graph)) &&
          store_changes(job, graph));
}

bool knn_graph_rebuild(knn_job *job, knn_graph *graph) {
  if (!check_idle(job, graph)) return false;
  knn_graph_forget(graph);
  return knn_shadow_create(job, graph, true) && knn_graph_refresh(job, graph);
}

/* Whatever already has one of our names is someone else's, so nothing here replaces it. */
bool knn_graph_create(knn_job *job, knn_graph *graph) {
  return knn_graph_read_options(job, graph, true) && knn_graph_open_source(job, graph) &&
         knn_triggers_create(job, graph) && knn_triggers_install(job, graph) &&
         knn_shadow_create(job, graph, false) && knn_graph_refresh(job, graph);
}
