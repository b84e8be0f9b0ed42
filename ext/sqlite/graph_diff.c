#include "sqlite/graph_diff.h"

#include "base/memory.h"
#include "base/sort.h"
#include "sqlite/graph_store.h"

/* A group is known by the first of its values, so rows that stay the same keep their fellows
 * whatever becomes of the column's collation. */
static bool group_of(knn_draft *draft, size_t position, knn_value *group) {
  knn_context *ctx = &knn_draft_job(draft)->ctx;
  uint32_t number;
  return knn_spool_read(ctx, &knn_draft_rows(draft)->snapshot.groups, position * sizeof number,
                        &number, sizeof number) &&
         knn_ids_get(ctx, &draft->results.run.groups.values, number, group);
}

bool knn_diff_fingerprint(knn_draft *draft) {
  knn_context *ctx = &knn_draft_job(draft)->ctx;
  knn_dataset *rows = knn_draft_rows(draft);
  const knn_snapshot *snapshot = &rows->snapshot;
  size_t size = knn_shape_bytes(snapshot->shape);
  bool grouped = snapshot->groups.size;
  knn_shelf vectors = {.spool = snapshot->vectors};
  knn_shape shape = {snapshot->narrowed ? KNN_F32 : snapshot->shape.type,
                     snapshot->shape.dimensions};
  float *floats = knn_alloc(ctx, shape.dimensions, sizeof *floats);
  draft->fingerprints = knn_alloc(ctx, snapshot->count, sizeof(uint64_t));
  draft->marks = knn_alloc(ctx, snapshot->count, 1);
  for (size_t i = 0; i < snapshot->count && knn_poll_now_and_then(ctx, i); i++) {
    const void *vector = knn_shelf_view(ctx, &vectors, (uint64_t)i * size, size);
    if (vector && snapshot->narrowed) {
      knn_bytes_to_floats(vector, shape.dimensions, floats);
      vector = floats;
    }
    knn_value key;
    knn_value group;
    if (vector && knn_ids_get(ctx, &rows->ids, i, &key) && (!grouped || group_of(draft, i, &group)))
      draft->fingerprints[i] = knn_graph_fingerprint(&key, grouped ? &group : NULL, shape, vector);
  }
  knn_free(floats);
  knn_free(vectors.window);
  return knn_ok(ctx);
}

/* Lists where the stored rows that have not changed are now, in their stored order. */
static bool find_survivors(knn_draft *draft, knn_graph *graph, knn_positions *survivors) {
  knn_job *job = knn_draft_job(draft);
  knn_roster roster = {0};
  const knn_record *row = &roster.chunk.record;
  uint32_t now;
  while (knn_roster_next(job, graph, &roster) && knn_draft_position(draft, &row->key, &now)) {
    if (now == KNN_NO_ROW || draft->fingerprints[now] != row->word)
      knn_ids_add(&job->ctx, &draft->gone, &row->key);
    else if (knn_reserve(&job->ctx, &survivors->items, &survivors->capacity, survivors->count + 1,
                         sizeof now))
      survivors->items[survivors->count++] = now;
  }
  knn_free(roster.chunk.bytes);
  return knn_ok(&job->ctx);
}

/* Position breaks ties, so a row that has moved past others counts as changed. The most rows that
 * can be kept are a longest increasing subsequence. */
static bool keep_ordered(knn_draft *draft, const knn_positions *survivors) {
  knn_context *ctx = &knn_draft_job(draft)->ctx;
  const uint32_t *positions = survivors->items;
  uint32_t *tails = knn_alloc(ctx, survivors->count, sizeof *tails);
  uint32_t *depths = knn_alloc(ctx, survivors->count, sizeof *depths);
  size_t longest = 0;
  for (size_t i = 0; i < survivors->count && knn_poll_now_and_then(ctx, i); i++) {
    size_t depth = longest;
    if (longest && tails[longest - 1] >= positions[i])
      depth = knn_count_below((knn_span){NULL, 0, longest}, tails, positions[i]);
    tails[depth] = positions[i];
    depths[i] = (uint32_t)depth;
    longest = knn_max(longest, depth + 1);
  }
  draft->fresh = knn_draft_rows(draft)->ids.count - longest;
  for (size_t i = survivors->count; i-- && knn_poll_now_and_then(ctx, i);) {
    knn_value key;
    if (depths[i] + 1 == longest) {
      draft->marks[positions[i]] = KNN_ROW_KEPT;
      longest--;
    } else if (knn_ids_get(ctx, &knn_draft_rows(draft)->ids, positions[i], &key)) {
      knn_ids_add(ctx, &draft->gone, &key);
    }
  }
  knn_free(tails);
  knn_free(depths);
  return knn_ok(ctx);
}

bool knn_diff_compare(knn_draft *draft, knn_graph *graph) {
  knn_positions survivors = {0};
  bool compared = find_survivors(draft, graph, &survivors) && keep_ordered(draft, &survivors);
  knn_free(survivors.items);
  draft->unchanged = compared && !draft->fresh && !draft->gone.count;
  return compared;
}
