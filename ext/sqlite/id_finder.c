#include "sqlite/id_finder.h"

#include "base/memory.h"

/* How to compare, and the index for that. */
typedef struct search {
  knn_job *job;
  knn_ids *ids;
  knn_buckets *index;
  knn_collation collation;
  bool numeric;
} search;

static bool get_id(const search *how, size_t position, knn_value *id) {
  return knn_ids_get(&how->job->ctx, how->ids, position, id) &&
         (!how->numeric || knn_value_to_number(how->job, id));
}

/* Each entry's value is its id's position, plus `base`. */
static bool add_entries(const search *how, uint64_t base) {
  knn_context *ctx = &how->job->ctx;
  knn_value id;
  for (size_t i = 0; i < how->ids->count && knn_poll_now_and_then(ctx, i); i++)
    if (get_id(how, i, &id))
      knn_buckets_add(ctx, how->index, knn_value_hash(&id, how->collation), base + i);
  return knn_ok(ctx);
}

static bool find_ascending(const search *how, const knn_value *wanted, uint32_t *position) {
  const knn_ids *ids = how->ids;
  knn_value id = knn_value_canonical(*wanted, KNN_BINARY);
  if (id.type != SQLITE_INTEGER || !ids->count || id.integer < ids->first || id.integer > ids->last)
    return true;
  /* Distinct integers cannot lie closer together than their positions do. */
  uint64_t above = (uint64_t)id.integer - (uint64_t)ids->first;
  uint64_t below = (uint64_t)ids->last - (uint64_t)id.integer;
  size_t low = below < ids->count ? ids->count - 1 - (size_t)below : 0;
  size_t end = above < ids->count ? (size_t)above + 1 : ids->count;
  while (low < end) {
    size_t middle = low + (end - low) / 2;
    knn_value found;
    if (!get_id(how, middle, &found)) return false;
    if (found.integer == id.integer) *position = (uint32_t)middle;
    if (found.integer <= id.integer) low = middle + 1;
    if (found.integer >= id.integer) end = middle;
  }
  return true;
}

/* The next match, or KNN_NO_ROW. `*progress` starts at 0. */
static bool find_next(const search *how, const knn_value *wanted, size_t *progress,
                      uint32_t *position) {
  knn_context *ctx = &how->job->ctx;
  *position = KNN_NO_ROW;
  if (how->ids->form <= KNN_IDS_ASCENDING)
    return (*progress)++ || find_ascending(how, wanted, position);
  if (!how->index->count &&
      !(add_entries(how, 0) && knn_buckets_seal(ctx, how->index, how->ids->count)))
    return false;
  uint32_t hash = knn_value_hash(wanted, how->collation);
  const knn_entry *entries = NULL;
  size_t count;
  if (!knn_buckets_find(ctx, how->index, hash, &entries, &count)) return false;
  while (*progress < count && *position == KNN_NO_ROW) {
    knn_entry entry = entries[(*progress)++];
    knn_value id;
    if (entry.key != hash) continue;
    if (!get_id(how, (size_t)entry.value, &id)) return false;
    if (knn_value_equal(&id, wanted, how->collation)) *position = (uint32_t)entry.value;
  }
  return true;
}

bool knn_id_position(knn_job *job, knn_id_finder *finder, knn_ids *ids, const knn_value *id,
                     uint32_t *position) {
  search how = {job, ids, &finder->collated[KNN_BINARY], KNN_BINARY, false};
  size_t progress = 0;
  return find_next(&how, id, &progress, position);
}

bool knn_id_matches(knn_job *job, knn_id_finder *finder, knn_ids *ids, const knn_value *wanted,
                    knn_collation collation, knn_positions *matches) {
  matches->count = 0;
  if (wanted->type == SQLITE_NULL) return true;
  if (wanted->type != SQLITE_TEXT) collation = KNN_BINARY;
  bool numeric = !knn_value_has_bytes(wanted) && ids->types >> SQLITE_TEXT & 1;
  search how = {job, ids, numeric ? &finder->numeric : &finder->collated[collation], collation,
                numeric};
  size_t progress = 0;
  uint32_t position;
  while (find_next(&how, wanted, &progress, &position) && position != KNN_NO_ROW &&
         knn_reserve(&job->ctx, &matches->items, &matches->capacity, matches->count + 1,
                     sizeof position))
    matches->items[matches->count++] = position;
  return knn_ok(&job->ctx);
}

void knn_id_finder_free(knn_context *ctx, knn_id_finder *finder) {
  for (int i = 0; i < KNN_OTHER_COLLATION; i++) knn_buckets_free(ctx, &finder->collated[i]);
  knn_buckets_free(ctx, &finder->numeric);
}

/* `a` and `b` each hold the number of a list above a position in it. */
static bool are_equal(knn_context *ctx, knn_ids *const lists[2], uint64_t a, uint64_t b,
                      knn_literal *repeated) {
  knn_ids copy = {0}; /* getting one id may overwrite another */
  knn_value x;
  knn_value y;
  bool equal = knn_ids_get(ctx, lists[a >> 32], (uint32_t)a, &x) && knn_ids_add(ctx, &copy, &x) &&
               knn_ids_get(ctx, &copy, 0, &x) &&
               knn_ids_get(ctx, lists[b >> 32], (uint32_t)b, &y) &&
               knn_value_equal(&x, &y, KNN_BINARY);
  if (equal) *repeated = knn_value_literal(&x);
  knn_ids_free(ctx, &copy);
  return equal;
}

static bool index_repeats(knn_context *ctx, knn_buckets *index, knn_ids *const lists[2],
                          knn_literal *repeated) {
  size_t steps = 0;
  for (uint32_t bucket = 0; bucket < index->count; bucket++) {
    const knn_entry *entries = NULL;
    size_t count;
    if (!knn_buckets_find(ctx, index, bucket, &entries, &count)) return false;
    for (size_t i = 1; i < count && knn_poll_now_and_then(ctx, steps++); i++)
      for (size_t j = 0; j < i; j++)
        if (entries[i].key == entries[j].key &&
            are_equal(ctx, lists, entries[i].value, entries[j].value, repeated))
          return true;
    if (!knn_ok(ctx)) return false;
  }
  return false;
}

bool knn_ids_repeat(knn_job *job, knn_ids *const lists[2], knn_literal *repeated) {
  knn_buckets index = {0};
  for (uint64_t list = 0; list < 2; list++)
    add_entries(&(search){job, lists[list], &index, KNN_BINARY, false}, list << 32);
  bool repeats = knn_ok(&job->ctx) &&
                 knn_buckets_seal(&job->ctx, &index, lists[0]->count + lists[1]->count) &&
                 index_repeats(&job->ctx, &index, lists, repeated);
  knn_buckets_free(&job->ctx, &index);
  return repeats;
}
