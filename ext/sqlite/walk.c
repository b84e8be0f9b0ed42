#include "sqlite/walk.h"

static bool next_place(knn_walk *walk, uint64_t *place) {
  const knn_positions *matches = walk->matches;
  for (;;) {
    while (walk->entries != walk->entries_end) {
      const knn_entry *entry = walk->entries++;
      *place = entry->value;
      if (entry->key == matches->items[walk->next - 1]) return true;
    }
    size_t count;
    if (walk->next == matches->count ||
        !knn_results_places(walk->results, matches->items[walk->next++], &walk->entries, &count))
      return false;
    walk->entries_end = count ? walk->entries + count : walk->entries;
  }
}

/* Moves to the next stretch, which may be empty. False at the end, or on an error. */
static bool next_stretch(knn_walk *walk) {
  uint64_t place = 0;
  if (walk->lookup == KNN_COLUMN_S_ID) {
    if (!next_place(walk, &place)) return false;
    walk->r = (size_t)(place >> 32);
  } else if (walk->lookup == KNN_COLUMN_R_ID) {
    if (walk->next == walk->matches->count) return false;
    walk->r = walk->matches->items[walk->next++];
  } else {
    if (walk->next == walk->results->run.r->ids.count) return false;
    knn_value r = knn_integer_value((int64_t)walk->next);
    if (walk->order && !knn_ids_get(&walk->results->run.job.ctx, walk->order, walk->next, &r))
      return false;
    walk->r = (size_t)r.integer;
    walk->next++;
  }
  if (!knn_results_list(walk->results, walk->r, &walk->list, &walk->end)) return false;
  walk->index = (uint32_t)place;
  if (walk->lookup == KNN_COLUMN_S_ID) walk->end = walk->index + 1;
  return true;
}

void knn_walk_advance(knn_walk *walk) {
  knn_context *ctx = &walk->results->run.job.ctx;
  for (size_t empty = 0; knn_poll_now_and_then(ctx, empty) && next_stretch(walk); empty++)
    if (walk->index < walk->end) return;
  walk->index = walk->end;
}

void knn_walk_start(knn_walk *walk, sqlite3_value *wanted, knn_collation collation) {
  knn_join_run *run = &walk->results->run;
  knn_value id;
  if (walk->lookup >= 0 && knn_value_read(&run->job, wanted, &id)) {
    knn_dataset *side = walk->lookup == KNN_COLUMN_R_ID ? run->r : run->s;
    knn_id_matches(&run->job, &side->finder, &side->ids, &id, collation, walk->matches);
  }
  knn_walk_advance(walk);
}

void knn_walk_column(const knn_walk *walk, sqlite3_context *call, int column) {
  knn_join_run *run = &walk->results->run;
  const knn_neighbour *neighbour = &walk->list[walk->index];
  switch (column) {
  case KNN_COLUMN_R_ID: knn_ids_result(&run->job.ctx, &run->r->ids, walk->r, call); break;
  case KNN_COLUMN_S_ID:
    knn_ids_result(&run->job.ctx, &run->s->ids, neighbour->position, call);
    break;
  case KNN_COLUMN_RANK: sqlite3_result_int64(call, (sqlite3_int64)walk->index + 1); break;
  default: sqlite3_result_double(call, neighbour->distance);
  }
}
