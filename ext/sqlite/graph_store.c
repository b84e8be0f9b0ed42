#include "sqlite/graph_store.h"

#include "base/memory.h"

#define CHECKSUM_BYTES sizeof(uint32_t)

/* The last three are of the keys table, and serve a look-up under each collation. */
typedef enum query {
  SEEK,
  PUT,
  REMOVE,
  LAST_SLOT,
  REMOVE_KEY,
  PUT_KEY,
  BY_KEY,
  BY_TRIMMED_KEY,
  BY_NUMBER
} query;

static const char *const query_formats[KNN_GRAPH_QUERIES] = {
    "SELECT slot, record FROM \"%w\".\"%w_%s\" WHERE slot >= ?1 ORDER BY slot",
    "REPLACE INTO \"%w\".\"%w_%s\"(slot, record) VALUES (?1, ?2)",
    "DELETE FROM \"%w\".\"%w_%s\" WHERE slot BETWEEN ?1 AND ?2",
    "SELECT max(slot) FROM \"%w\".\"%w_%s\"",
    "DELETE FROM \"%w\".\"%w_%s\" WHERE key = ?1 AND slot = ?2",
    "INSERT INTO \"%w\".\"%w_%s\"(key, slot) VALUES (?1, ?2)",
    "SELECT key, slot FROM \"%w\".\"%w_%s\" WHERE key = ?1",
    "SELECT key, slot FROM \"%w\".\"%w_%s\" WHERE key = ?1 COLLATE RTRIM",
    "SELECT key, slot FROM \"%w\".\"%w_%s\" WHERE key = CAST(?1 AS NUMERIC)"};

static sqlite3_stmt *statement_for(knn_job *job, knn_graph *graph, int table, query which) {
  sqlite3_stmt **kept = &graph->statements[table][which];
  if (!*kept)
    *kept = knn_job_prepare(job, query_formats[which], graph->schema, graph->name,
                            knn_shadow_names[table]);
  return *kept;
}

void knn_store_close(knn_graph *graph) {
  for (int table = 0; table < KNN_GRAPH_QUERIED_TABLES; table++)
    for (int which = 0; which < KNN_GRAPH_QUERIES; which++)
      sqlite3_finalize(graph->statements[table][which]);
  memset(graph->statements, 0, sizeof graph->statements);
}

static bool is_typed(const knn_graph *graph) {
  return knn_keys_typed(graph->state.key_types);
}

static bool change_table(knn_job *job, knn_graph *graph, int table, query which, knn_value first,
                         knn_value second) {
  sqlite3_stmt *change = statement_for(job, graph, table, which);
  if (knn_value_bind(job, change, 1, &first) && knn_value_bind(job, change, 2, &second))
    knn_job_step(job, change);
  sqlite3_reset(change);
  return knn_ok(&job->ctx);
}

/* Steps one of the queries by key. */
static bool next_key(knn_job *job, sqlite3_stmt *keys, knn_value *key) {
  return knn_job_step(job, keys) && knn_value_read(job, sqlite3_column_value(keys, 0), key);
}

/* False, with no error, if the key has none. */
static bool find_slot(knn_job *job, knn_graph *graph, const knn_value *key, int64_t *slot) {
  *slot = key->integer;
  if (!is_typed(graph)) return key->type == SQLITE_INTEGER;
  sqlite3_stmt *keys = statement_for(job, graph, KNN_SHADOW_KEYS, BY_KEY);
  if (!knn_value_bind(job, keys, 1, key)) return false;
  bool found = false;
  for (knn_value each; !found && next_key(job, keys, &each);)
    found = each.type == key->type && knn_value_equal(&each, key, KNN_BINARY);
  if (found) *slot = sqlite3_column_int64(keys, 1);
  sqlite3_reset(keys);
  return found;
}

bool knn_store_matches(knn_job *job, knn_graph *graph, const knn_value *wanted,
                       knn_collation collation, knn_ids *matches) {
  if (!is_typed(graph)) {
    knn_value key = knn_value_canonical(*wanted, KNN_BINARY);
    return key.type != SQLITE_INTEGER || knn_ids_add(&job->ctx, matches, &key);
  }
  query which = BY_KEY;
  if (wanted->type == SQLITE_TEXT && collation == KNN_RTRIM) which = BY_TRIMMED_KEY;
  if (!knn_value_has_bytes(wanted) && graph->state.key_types >> SQLITE_TEXT & 1) which = BY_NUMBER;
  sqlite3_stmt *keys = statement_for(job, graph, KNN_SHADOW_KEYS, which);
  if (!knn_value_bind(job, keys, 1, wanted)) return false;
  for (knn_value key; next_key(job, keys, &key);) knn_ids_add(&job->ctx, matches, &key);
  sqlite3_reset(keys);
  return knn_ok(&job->ctx);
}

void knn_stored_begin(knn_stored *stored, const knn_graph *graph, knn_record_kind kind,
                      int64_t slot) {
  stored->record = (knn_record){.kind = kind, .typed = is_typed(graph), .previous = (uint64_t)slot};
  stored->slot = slot;
  stored->size = 0;
}

static bool take_record(knn_job *job, const knn_graph *graph, sqlite3_stmt *row,
                        const knn_value *owner, knn_stored *stored) {
  knn_value blob;
  if (!knn_value_read(job, sqlite3_column_value(row, 1), &blob)) return false;
  if (blob.type != SQLITE_BLOB || blob.size < CHECKSUM_BYTES)
    return knn_graph_damaged(job, graph, "a record is malformed");
  size_t size = blob.size - CHECKSUM_BYTES;
  uint32_t checksum = knn_record_checksum(&stored->record, owner, blob.bytes, size);
  if (memcmp(&checksum, blob.bytes + size, CHECKSUM_BYTES) != 0)
    return knn_graph_damaged(job, graph, "a record has the wrong checksum");
  if (!knn_reserve(&job->ctx, &stored->bytes, &stored->capacity, blob.size, 1)) return false;
  memcpy(stored->bytes, blob.bytes, size);
  stored->record.next = stored->bytes;
  stored->record.end = stored->bytes + size;
  return true;
}

static bool steps_to(knn_job *job, sqlite3_stmt *rows, int64_t slot) {
  return knn_job_step(job, rows) && sqlite3_column_int64(rows, 0) == slot;
}

bool knn_store_find(knn_job *job, knn_graph *graph, knn_record_kind kind, const knn_value *owner,
                    knn_stored *stored) {
  int64_t slot = owner->integer;
  if (kind != KNN_RECORD_ROSTER && !find_slot(job, graph, owner, &slot)) return false;
  sqlite3_stmt *rows = statement_for(job, graph, kind, SEEK);
  if (!rows) return false;
  knn_stored_begin(stored, graph, kind, slot);
  bool found = stored->in_order && sqlite3_stmt_busy(rows) && steps_to(job, rows, slot);
  if (!found) {
    if (stored->in_order) sqlite3_reset(rows);
    sqlite3_bind_int64(rows, 1, slot);
    found = steps_to(job, rows, slot);
  }
  found = found && take_record(job, graph, rows, owner, stored);
  if (!stored->in_order) sqlite3_reset(rows);
  return found;
}

bool knn_store_fetch(knn_job *job, knn_graph *graph, knn_record_kind kind, const knn_value *owner,
                     knn_stored *stored) {
  return knn_store_find(job, graph, kind, owner, stored) ||
         knn_graph_damaged(job, graph, "a record is missing");
}

void knn_store_rest(knn_graph *graph) {
  for (int kind = 0; kind < KNN_RECORD_KINDS; kind++) sqlite3_reset(graph->statements[kind][SEEK]);
}

bool knn_roster_next(knn_job *job, knn_graph *graph, knn_roster *roster) {
  while (!knn_stored_next(job, graph, &roster->chunk)) {
    knn_value slot = knn_integer_value(roster->chunks++);
    if (knn_store_find(job, graph, KNN_RECORD_ROSTER, &slot, &roster->chunk)) continue;
    if (roster->rows != graph->state.rows)
      knn_graph_damaged(job, graph, "its roster has the wrong length");
    return false;
  }
  return knn_poll_now_and_then(&job->ctx, (size_t)roster->rows++);
}

bool knn_store_check_counts(knn_job *job, knn_graph *graph) {
  for (int table = 0; table <= KNN_SHADOW_KEYS; table++) {
    if (table == KNN_RECORD_ROSTER) continue;
    sqlite3_stmt *count = knn_job_prepare(job, "SELECT count(*) FROM \"%w\".\"%w_%s\"",
                                          graph->schema, graph->name, knn_shadow_names[table]);
    int64_t expected = table != KNN_SHADOW_KEYS || is_typed(graph) ? graph->state.rows : 0;
    if (knn_job_step(job, count) && sqlite3_column_int64(count, 0) != expected)
      knn_graph_damaged(job, graph, "a shadow table has the wrong number of rows");
    sqlite3_finalize(count);
  }
  return knn_ok(&job->ctx);
}

bool knn_store_claim(knn_job *job, knn_graph *graph, const knn_value *key, bool is_new,
                     int64_t *slot) {
  if (!is_new || !is_typed(graph))
    return find_slot(job, graph, key, slot) || knn_graph_damaged(job, graph, "a key is missing");
  sqlite3_stmt *last = statement_for(job, graph, KNN_RECORD_LIST, LAST_SLOT);
  *slot = knn_job_step(job, last) ? sqlite3_column_int64(last, 0) : 0;
  sqlite3_reset(last);
  if (*slot == INT64_MAX) return knn_graph_damaged(job, graph, "a slot is out of range");
  return change_table(job, graph, KNN_SHADOW_KEYS, PUT_KEY, *key, knn_integer_value(++*slot));
}

static bool make_room_for(knn_job *job, knn_stored *stored, size_t more) {
  return stored->size + more <= stored->capacity ||
         knn_reserve(&job->ctx, &stored->bytes, &stored->capacity, stored->size + more, 1);
}

bool knn_stored_add(knn_job *job, knn_stored *stored, const knn_value *key, uint64_t word) {
  if (!make_room_for(job, stored, knn_entry_room(key))) return false;
  uint8_t *end = knn_record_encode(&stored->record, key, word, stored->bytes + stored->size);
  stored->size = (size_t)(end - stored->bytes);
  return true;
}

bool knn_store_put(knn_job *job, knn_graph *graph, const knn_value *owner, knn_stored *stored) {
  if (!make_room_for(job, stored, CHECKSUM_BYTES)) return false;
  uint32_t checksum = knn_record_checksum(&stored->record, owner, stored->bytes, stored->size);
  memcpy(stored->bytes + stored->size, &checksum, CHECKSUM_BYTES);
  knn_value blob = {.type = SQLITE_BLOB,
                    .size = stored->size + CHECKSUM_BYTES,
                    .bytes = (const char *)stored->bytes};
  return change_table(job, graph, stored->record.kind, PUT, knn_integer_value(stored->slot), blob);
}

bool knn_store_remove(knn_job *job, knn_graph *graph, const knn_value *key) {
  knn_value slot = knn_integer_value(0);
  return knn_store_claim(job, graph, key, false, &slot.integer) &&
         change_table(job, graph, KNN_RECORD_LIST, REMOVE, slot, slot) &&
         change_table(job, graph, KNN_RECORD_REVERSE, REMOVE, slot, slot) &&
         (!is_typed(graph) || change_table(job, graph, KNN_SHADOW_KEYS, REMOVE_KEY, *key, slot));
}

bool knn_store_cut_roster(knn_job *job, knn_graph *graph, int64_t chunks) {
  return change_table(job, graph, KNN_RECORD_ROSTER, REMOVE, knn_integer_value(chunks),
                      knn_integer_value(INT64_MAX));
}

bool knn_store_clear(knn_job *job, knn_graph *graph) {
  for (int table = 0; table <= KNN_SHADOW_KEYS; table++)
    knn_job_run(job, "DELETE FROM \"%w\".\"%w_%s\"", graph->schema, graph->name,
                knn_shadow_names[table]);
  return knn_ok(&job->ctx);
}
