#include "sqlite/groups.h"

#include "base/memory.h"

typedef enum affinity { NO_AFFINITY, BLOB_AFFINITY, TEXT_AFFINITY, NUMERIC_AFFINITY } affinity;

static bool contains(const char *text, const char *pattern) {
  return !sqlite3_strlike(pattern, text, 0);
}

/* SQLite's rules for a declared type. ANY is taken as in a STRICT table. */
static affinity affinity_of(knn_job *job, const knn_source *source) {
  const char *type = sqlite3_column_decltype(source->rows, source->group_index);
  knn_origin origin;
  if (!type || !*type)
    return source->kind >= KNN_SOURCE_VIRTUAL ||
                   knn_source_origin(job, source, source->group_index, &origin)
               ? BLOB_AFFINITY
               : NO_AFFINITY;
  if (contains(type, "%INT%")) return NUMERIC_AFFINITY;
  if (contains(type, "%CHAR%") || contains(type, "%CLOB%") || contains(type, "%TEXT%"))
    return TEXT_AFFINITY;
  return contains(type, "%BLOB%") || contains(type, "ANY") ? BLOB_AFFINITY : NUMERIC_AFFINITY;
}

/* SQLite does not say how an expression compares, but a query on it shows that. `format` has one
 * %s, for a subquery with the group as column g. Returns the first value, or `otherwise`. */
static int observe(knn_job *job, const knn_source *source, const char *format, int otherwise) {
  if (!knn_source_enter(job, source)) return otherwise;
  const char *sql = sqlite3_sql(source->rows);
  int length = (int)strlen(sql) - (sql[strlen(sql) - 1] == ';');
  const char *name = knn_job_allocated(job, sqlite3_column_name(source->rows, source->group_index));
  /* The query may end in an open comment of either kind. */
  char *groups = sqlite3_mprintf("(SELECT \"%w\" AS g FROM (%.*s\n/**/))", name, length, sql);
  sqlite3_stmt *probe = knn_job_prepare(job, format, knn_job_allocated(job, groups));
  int seen = knn_job_step(job, probe) ? sqlite3_column_int(probe, 0) : otherwise;
  sqlite3_finalize(probe);
  sqlite3_free(groups);
  knn_source_leave(job);
  return seen;
}

static knn_collation observed_collation(knn_job *job, const knn_source *source) {
  int distinct = observe(job, source,
                         "SELECT count(*) FROM (SELECT g FROM (SELECT g FROM %s LIMIT 0) "
                         "UNION VALUES ('a'), ('A'), ('b'), ('b '), ('b  '))",
                         0);
  return distinct == 4 ? KNN_NOCASE : distinct == 3 ? KNN_RTRIM : KNN_BINARY;
}

/* Some expressions, such as a CAST or a COLLATE, do have one. It matters only to numbers. */
static affinity observed_affinity(knn_job *job, const knn_source *source) {
  static const affinity by_matches[] = {BLOB_AFFINITY, NO_AFFINITY, NUMERIC_AFFINITY};
  return by_matches[observe(job, source,
                            "SELECT (g IS CAST(g AS TEXT)) + (g IS g || '') FROM %s "
                            "WHERE typeof(g) IN ('integer', 'real')",
                            1)];
}

static void find_collation(knn_job *job, knn_groups *groups, const knn_source *source) {
  knn_origin origin;
  if (!knn_source_origin(job, source, source->group_index, &origin)) {
    groups->collation = observed_collation(job, source);
    return;
  }
  const char *name = NULL;
  int code = sqlite3_table_column_metadata(job->connection->db, origin.schema, origin.table,
                                           origin.column, NULL, &name, NULL, NULL, NULL);
  if (code != SQLITE_OK) {
    knn_job_sql_failed(job, code);
    return;
  }
  groups->collation = knn_collation_named(name);
  if (groups->collation == KNN_OTHER_COLLATION)
    groups->compare = knn_job_prepare(
        job, "SELECT (?1 > ?2 COLLATE \"%w\") - (?1 < ?2 COLLATE \"%w\")", name, name);
}

bool knn_groups_start(knn_job *job, knn_groups *groups, const knn_source *r, const knn_source *s) {
  if (r->group_index < 0) return true;
  affinity left = affinity_of(job, r);
  affinity right = affinity_of(job, s);
  if (left == NO_AFFINITY && right == TEXT_AFFINITY) left = observed_affinity(job, r);
  if (right == NO_AFFINITY && left == TEXT_AFFINITY) right = observed_affinity(job, s);
  unsigned affinities = 1U << left | 1U << right;
  groups->numeric = affinities >> NUMERIC_AFFINITY & 1;
  groups->textual = affinities == (1U << TEXT_AFFINITY | 1U << NO_AFFINITY);
  find_collation(job, groups, r);
  return knn_ok(&job->ctx);
}

static bool number_by_order(knn_job *job, knn_groups *groups, const knn_value *text,
                            uint32_t *number) {
  size_t low = 0;
  for (size_t end = groups->sorted_count; low < end;) {
    size_t middle = low + (end - low) / 2;
    knn_value known;
    *number = groups->sorted[middle];
    if (!knn_ids_get(&job->ctx, &groups->values, *number, &known)) return false;
    sqlite3_bind_text(groups->compare, 1, text->bytes, (int)text->size, SQLITE_STATIC);
    sqlite3_bind_text(groups->compare, 2, known.bytes, (int)known.size, SQLITE_STATIC);
    int order = knn_job_step(job, groups->compare) ? sqlite3_column_int(groups->compare, 0) : 0;
    sqlite3_reset(groups->compare);
    if (!order) return knn_ok(&job->ctx);
    if (order > 0) low = middle + 1;
    if (order < 0) end = middle;
  }
  if (!knn_reserve(&job->ctx, &groups->sorted, &groups->sorted_capacity, groups->sorted_count + 1,
                   sizeof *number))
    return false;
  uint32_t *place = groups->sorted + low;
  memmove(place + 1, place, (groups->sorted_count++ - low) * sizeof *place);
  *number = *place = (uint32_t)groups->values.count;
  return knn_ids_add(&job->ctx, &groups->values, text);
}

static bool grow_slots(knn_context *ctx, knn_groups *groups) {
  size_t count = knn_max(groups->slot_count * 2, 64);
  knn_group_slot *slots = knn_alloc(ctx, count, sizeof *slots);
  if (!slots) return false;
  for (size_t i = 0; i < groups->slot_count && knn_poll_now_and_then(ctx, i); i++) {
    if (!groups->slots[i].number) continue;
    size_t at = groups->slots[i].hash & (count - 1);
    while (slots[at].number) at = (at + 1) & (count - 1);
    slots[at] = groups->slots[i];
  }
  knn_free(groups->slots);
  groups->slots = slots;
  groups->slot_count = count;
  return knn_ok(ctx);
}

static bool number_by_hash(knn_context *ctx, knn_groups *groups, const knn_value *value,
                           uint32_t *number) {
  if (groups->values.count >= groups->slot_count / 4 * 3 && !grow_slots(ctx, groups)) return false;
  uint32_t hash = knn_value_hash(value, groups->collation);
  for (size_t at = hash;; at++) {
    knn_group_slot *slot = &groups->slots[at & (groups->slot_count - 1)];
    if (!slot->number) {
      *number = (uint32_t)groups->values.count;
      *slot = (knn_group_slot){hash, *number + 1};
      return knn_ids_add(ctx, &groups->values, value);
    }
    if (slot->hash != hash) continue;
    knn_value known;
    *number = slot->number - 1;
    if (!knn_ids_get(ctx, &groups->values, *number, &known)) return false;
    if (knn_value_equal(value, &known, groups->collation)) return true;
  }
}

bool knn_group_number(knn_job *job, knn_groups *groups, const knn_value *value, uint32_t *number) {
  knn_value compared = *value;
  knn_literal digits;
  if (groups->numeric && !knn_value_to_number(job, &compared)) return false;
  if (groups->textual && !knn_value_has_bytes(value)) {
    digits = knn_value_literal(value);
    compared = knn_text_value(digits.text, strlen(digits.text));
  }
  return groups->compare && compared.type == SQLITE_TEXT
             ? number_by_order(job, groups, &compared, number)
             : number_by_hash(&job->ctx, groups, &compared, number);
}

void knn_groups_free(knn_context *ctx, knn_groups *groups) {
  knn_ids_free(ctx, &groups->values);
  knn_free(groups->slots);
  knn_free(groups->sorted);
  sqlite3_finalize(groups->compare);
  *groups = (knn_groups){0};
}
