#include "sqlite/graph_walk.h"

#include "base/memory.h"
#include "sqlite/graph_current.h"
#include "sqlite/graph_source.h"
#include "sqlite/walk.h"

static void count_walker(knn_graph_walk *walk, bool counted) {
  walk->graph->walkers += counted - walk->counted;
  walk->counted = counted;
}

/* A record that has been lost must not pass for a row that does not exist. The statement may have
 * added the row itself since it began, which a new look shows. */
static void confirm_absent(const knn_graph_walk *walk, const knn_value *key) {
  knn_job *job = walk->job;
  if (knn_graph_look(job, walk->graph) && knn_graph_stands(walk->graph) &&
      knn_graph_source_has(job, walk->graph, key))
    knn_graph_damaged(job, walk->graph, "a row of the source has no record");
}

/* Reads the record of the next match that has one. */
static bool next_match(knn_graph_walk *walk, knn_record_kind kind, knn_stored *stored) {
  while (walk->next_match < walk->matches.count && knn_ok(&walk->job->ctx) &&
         knn_ids_get(&walk->job->ctx, &walk->matches, walk->next_match++, &walk->match)) {
    if (knn_store_find(walk->job, walk->graph, kind, &walk->match, stored)) return true;
    confirm_absent(walk, &walk->match);
  }
  return false;
}

static bool next_list(knn_graph_walk *walk) {
  if (walk->lookup == KNN_COLUMN_R_ID) {
    bool found = next_match(walk, KNN_RECORD_LIST, &walk->list);
    walk->owner = walk->match;
    return found;
  }
  if (walk->lookup == KNN_COLUMN_S_ID) {
    while (!knn_stored_next(walk->job, walk->graph, &walk->reverse))
      if (!next_match(walk, KNN_RECORD_REVERSE, &walk->reverse)) return false;
    walk->owner = walk->reverse.record.key;
  } else {
    if (!knn_roster_next(walk->job, walk->graph, &walk->roster)) return false;
    walk->owner = walk->roster.chunk.record.key;
  }
  return knn_store_fetch(walk->job, walk->graph, KNN_RECORD_LIST, &walk->owner, &walk->list);
}

static bool next_entry(knn_graph_walk *walk) {
  walk->rank++;
  return knn_stored_next(walk->job, walk->graph, &walk->list);
}

/* The first entry of a new list, or in a reverse look-up the one that names the match. */
static bool first_entry(knn_graph_walk *walk) {
  walk->rank = 0;
  if (walk->lookup != KNN_COLUMN_S_ID) return next_entry(walk);
  while (next_entry(walk))
    if (knn_value_equal(&walk->list.record.key, &walk->match, KNN_BINARY)) return true;
  return knn_graph_damaged(walk->job, walk->graph, "a list and a reverse list disagree");
}

static void advance_list(knn_graph_walk *walk) {
  while (knn_ok(&walk->job->ctx) && next_list(walk))
    if (first_entry(walk)) return;
  walk->rank = 0;
  count_walker(walk, false);
}

void knn_graph_walk_start(knn_graph_walk *walk, int lookup, sqlite3_value *wanted,
                          knn_collation collation) {
  knn_job *job = walk->job;
  knn_ids_free(&job->ctx, &walk->matches);
  walk->lookup = lookup;
  walk->next_match = 0;
  walk->roster.chunks = walk->roster.rows = 0;
  walk->roster.chunk.record = walk->reverse.record = (knn_record){0};
  count_walker(walk, lookup != KNN_COLUMN_R_ID);
  knn_value key;
  if (lookup >= 0 && knn_value_read(job, wanted, &key) && key.type != SQLITE_NULL &&
      knn_store_matches(job, walk->graph, &key, collation, &walk->matches) && !walk->matches.count)
    confirm_absent(walk, &key);
  advance_list(walk);
}

void knn_graph_walk_next(knn_graph_walk *walk) {
  if (walk->lookup == KNN_COLUMN_S_ID || !next_entry(walk)) advance_list(walk);
}

void knn_graph_walk_column(const knn_graph_walk *walk, sqlite3_context *call, int column) {
  switch (column) {
  case KNN_COLUMN_R_ID: knn_value_result(&walk->owner, call); break;
  case KNN_COLUMN_S_ID: knn_value_result(&walk->list.record.key, call); break;
  case KNN_COLUMN_RANK: sqlite3_result_int64(call, (sqlite3_int64)walk->rank); break;
  default: sqlite3_result_double(call, walk->list.record.distance);
  }
}

void knn_graph_walk_free(knn_graph_walk *walk) {
  count_walker(walk, false);
  knn_ids_free(&walk->job->ctx, &walk->matches);
  knn_free(walk->roster.chunk.bytes);
  knn_free(walk->reverse.bytes);
  knn_free(walk->list.bytes);
  *walk = (knn_graph_walk){.job = walk->job, .graph = walk->graph};
}
