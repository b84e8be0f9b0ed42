#include "sqlite/twins.h"

#include "base/memory.h"

static knn_kinship compare_origins(knn_job *job, const knn_source *r, const knn_source *s,
                                   int index) {
  knn_origin a;
  knn_origin b;
  if (!knn_source_origin(job, r, index, &a) || !knn_source_origin(job, s, index, &b))
    return KNN_UNKNOWN_COLUMN;
  return sqlite3_stricmp(a.schema, b.schema) || sqlite3_stricmp(a.table, b.table) ||
                 sqlite3_stricmp(a.column, b.column)
             ? KNN_OTHER_COLUMN
             : KNN_SAME_COLUMN;
}

knn_kinship knn_kinship_of(knn_job *job, const knn_source *r, const knn_source *s) {
  if (r == s) return KNN_SAME_COLUMN;
  knn_kinship vectors = compare_origins(job, r, s, KNN_VECTOR_INDEX);
  if (vectors == KNN_UNKNOWN_COLUMN || knn_source_is_compound(job, r) ||
      knn_source_is_compound(job, s))
    return KNN_UNKNOWN_COLUMN;
  bool other_ids =
      vectors == KNN_SAME_COLUMN && compare_origins(job, r, s, KNN_ID_INDEX) == KNN_OTHER_COLUMN;
  return other_ids ? KNN_SAME_COLUMN_OTHER_IDS : vectors;
}

/* `room` holds two vectors. */
static bool same_vector(knn_context *ctx, const knn_snapshot *r, uint64_t in_r,
                        const knn_snapshot *s, uint64_t in_s, uint8_t *room) {
  size_t size = knn_shape_bytes(r->shape);
  return knn_spool_read(ctx, &r->vectors, in_r * size, room, size) &&
         knn_spool_read(ctx, &s->vectors, in_s * size, room + size, size) &&
         !memcmp(room, room + size, size);
}

/* With `room` for two vectors, a row with the same id is a twin only if its vector is the same
 * too. With no `twins` to fill, there must be none. */
static bool match_rows(knn_job *job, knn_dataset *r, knn_dataset *s, uint8_t *room,
                       knn_spool *twins) {
  knn_context *ctx = &job->ctx;
  for (size_t i = 0; i < r->ids.count && knn_poll_now_and_then(ctx, i); i++) {
    knn_value id;
    uint32_t twin;
    if (!knn_ids_get(ctx, &r->ids, i, &id) ||
        !knn_id_position(job, &s->finder, &s->ids, &id, &twin))
      return false;
    if (room && twin != KNN_NO_ROW && !same_vector(ctx, &r->snapshot, i, &s->snapshot, twin, room))
      twin = KNN_NO_ROW;
    if (twins)
      knn_spool_append(ctx, twins, &twin, sizeof twin);
    else if (twin != KNN_NO_ROW)
      return knn_refuse(job,
                        "id %s has the same vector in both sources, which may be the same row; "
                        "add self=0 to keep rows with equal ids apart, or self=1 to let them match",
                        knn_value_literal(&id).text);
  }
  return knn_ok(ctx);
}

/* Two columns of ids agree if they share some, and each of those has one vector. */
static bool check_ids_agree(knn_job *job, knn_dataset *r, knn_dataset *s, const knn_spool *twins) {
  knn_context *ctx = &job->ctx;
  uint8_t *room = knn_alloc(ctx, 2, knn_shape_bytes(r->snapshot.shape));
  bool agree = !r->ids.count || !s->ids.count;
  for (size_t i = 0; i < r->ids.count && knn_poll_now_and_then(ctx, i); i++) {
    uint32_t twin;
    if (!knn_spool_read(ctx, twins, (uint64_t)i * sizeof twin, &twin, sizeof twin)) break;
    if (twin == KNN_NO_ROW) continue;
    agree = same_vector(ctx, &r->snapshot, i, &s->snapshot, twin, room);
    if (!agree) break;
  }
  knn_free(room);
  return agree || knn_refuse(job, "the sources read one column of vectors under different ids, so "
                                  "a row cannot be kept from itself; select the same id in both, "
                                  "or add self=1 to let any rows match");
}

static knn_twin_rule twin_rule(const knn_settings *settings, knn_kinship kinship) {
  if (!knn_given(settings, KNN_OPTION_SELF))
    return kinship <= KNN_SAME_COLUMN_OTHER_IDS ? KNN_TWIN_EXCLUDED : KNN_TWIN_ORDINARY;
  if (!settings->self) return KNN_TWIN_EXCLUDED;
  return kinship == KNN_OTHER_COLUMN ? KNN_TWIN_ORDINARY : KNN_TWIN_FIRST;
}

bool knn_twins_find(knn_job *job, knn_settings *settings, knn_kinship kinship, knn_dataset *r,
                    knn_dataset *s, knn_spool *twins) {
  knn_twin_rule rule = settings->engine.twin_rule = twin_rule(settings, kinship);
  bool doubtful = kinship == KNN_UNKNOWN_COLUMN || kinship == KNN_SAME_COLUMN_OTHER_IDS;
  bool by_vector = doubtful && rule != KNN_TWIN_EXCLUDED;
  if (r == s || (rule == KNN_TWIN_ORDINARY && !by_vector)) return true;
  uint8_t *room = by_vector ? knn_alloc(&job->ctx, 2, knn_shape_bytes(r->snapshot.shape)) : NULL;
  match_rows(job, r, s, room, rule == KNN_TWIN_ORDINARY ? NULL : twins);
  knn_free(room);
  knn_id_finder_free(&job->ctx, &s->finder);
  if (kinship == KNN_SAME_COLUMN_OTHER_IDS && !knn_given(settings, KNN_OPTION_SELF))
    check_ids_agree(job, r, s, twins);
  return knn_ok(&job->ctx);
}
