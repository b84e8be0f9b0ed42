#include "sqlite/graph_check.h"

#include <math.h>

#include "base/memory.h"
#include "sqlite/graph_current.h"
#include "sqlite/graph_store.h"

static uint64_t pair_hash(const knn_value *r, const knn_value *s) {
  return knn_graph_hash_value(knn_graph_hash_value(0, r), s);
}

/* These two return the sum of their pairs' hashes. */
static uint64_t check_list(knn_job *job, knn_graph *graph, const knn_value *owner,
                           knn_stored *list) {
  uint64_t sum = 0;
  double last = -INFINITY;
  if (!knn_store_fetch(job, graph, KNN_RECORD_LIST, owner, list)) return 0;
  for (uint64_t rank = 1; knn_stored_next(job, graph, list); rank++) {
    if (rank > graph->settings.engine.k || list->record.distance < last)
      return knn_graph_damaged(job, graph, "a list is too long or out of order");
    last = list->record.distance;
    sum += pair_hash(owner, &list->record.key);
  }
  return sum;
}

static uint64_t check_reverse(knn_job *job, knn_graph *graph, const knn_value *owner,
                              knn_stored *reverse) {
  uint64_t sum = 0;
  if (!knn_store_fetch(job, graph, KNN_RECORD_REVERSE, owner, reverse)) return 0;
  while (knn_stored_next(job, graph, reverse)) sum += pair_hash(&reverse->record.key, owner);
  return sum;
}

static bool check_records(knn_job *job, knn_graph *graph) {
  knn_roster roster = {0};
  knn_stored stored = {.in_order = true};
  uint64_t balance = 0;
  while (knn_roster_next(job, graph, &roster)) {
    balance += check_list(job, graph, &roster.chunk.record.key, &stored);
    balance -= check_reverse(job, graph, &roster.chunk.record.key, &stored);
  }
  knn_store_rest(graph);
  knn_free(roster.chunk.bytes);
  knn_free(stored.bytes);
  if (balance) return knn_graph_damaged(job, graph, "a list and a reverse list disagree");
  return knn_store_check_counts(job, graph);
}

static bool check_against_source(knn_job *job, knn_graph *graph) {
  knn_draft *draft = knn_draft_make(job, graph, KNN_DRAFT_COMPARE);
  if (draft && !draft->unchanged)
    knn_graph_damaged(job, graph, "the source was written with triggers switched off");
  knn_draft_release(draft);
  return knn_ok(&job->ctx);
}

bool knn_graph_check(knn_job *job, knn_graph *graph) {
  return knn_graph_look(job, graph) && (graph->state.rows < 0 || check_records(job, graph)) &&
         (!knn_graph_is_clean(graph) || check_against_source(job, graph));
}
