// The bytes are edits to a stored graph. Records get right checksums, as a forger would give them.
//
//   input = graph edit*
//   edit  = statement row offset cut size byte*size
#include <string.h>

#include "sqlite/graph_format.h"
#include "target.h"

#define EDIT_HEADER 5
#define CHECKSUM_BYTES 4

// In these, ?1 is the edit's row, ?2 its offset, ?3 its cut and ?4 its bytes.
#define NTH(table, key) " WHERE " key " = (SELECT " key " FROM " table " LIMIT 1 OFFSET ?1 % 12)"
#define FORGE(table, kind)                                                                         \
  "UPDATE " table " SET record = forged(" #kind                                                    \
  ", (SELECT key FROM g_keys AS k WHERE k.slot = " table                                           \
  ".slot), slot, record, ?2, ?3, ?4, EXISTS (SELECT 1 FROM g_keys))" NTH(table, "slot")
#define ANY_VALUE                                                                                  \
  "CASE ?3 % 6 WHEN 0 THEN ?2 - 2 WHEN 1 THEN 1 << ?2 % 64 WHEN 2 THEN CAST(?4 AS TEXT) "          \
  "WHEN 3 THEN ?4 WHEN 4 THEN ?2 / 2.0 END"

static const char *const edits[] = {
    FORGE("g_lists", 0),
    FORGE("g_reverse", 1),
    FORGE("g_roster", 2),
    "UPDATE g_lists SET record = " ANY_VALUE NTH("g_lists", "slot"),
    "UPDATE g_state SET value = " ANY_VALUE NTH("g_state", "name"),
    "UPDATE g_keys SET key = " ANY_VALUE NTH("g_keys", "key"),
    "UPDATE g_keys SET slot = " ANY_VALUE NTH("g_keys", "key"),
    "UPDATE g_roster SET slot = ?2",
    "DELETE FROM g_lists" NTH("g_lists", "slot"),
    "DELETE FROM g_reverse" NTH("g_reverse", "slot"),
    "DELETE FROM g_keys" NTH("g_keys", "key"),
    "DELETE FROM t" NTH("t", "id"),
    "UPDATE t SET v = json_array(?2, ?3)" NTH("t", "id"),
    "INSERT INTO t VALUES (?1, json_array(?2, ?3))",
};

static const char *const uses[] = {
    "SELECT * FROM g",
    "SELECT g.* FROM t CROSS JOIN g ON r_id = id",
    "SELECT g.* FROM t CROSS JOIN g ON s_id = id",
    "SELECT n.* FROM t, knn_search(id, 2, 'g') AS n",
    "INSERT INTO g(g) VALUES ('integrity-check')",
    "INSERT INTO g(g) VALUES ('refresh')",
    "SELECT * FROM g",
};

static void forged(sqlite3_context *call, int count, sqlite3_value **arguments) {
  enum { KIND, KEY, SLOT, RECORD, OFFSET, CUT, BYTES, TYPED };
  (void)count;
  const uint8_t *old = sqlite3_value_blob(arguments[RECORD]);
  size_t old_size = (size_t)sqlite3_value_bytes(arguments[RECORD]);
  if (old_size < CHECKSUM_BYTES) return;
  old_size -= CHECKSUM_BYTES;
  size_t from = (size_t)sqlite3_value_int(arguments[OFFSET]) % (old_size + 1);
  size_t to = from + (size_t)sqlite3_value_int(arguments[CUT]) % (old_size - from + 1);
  size_t added = (size_t)sqlite3_value_bytes(arguments[BYTES]);
  size_t size = from + added + old_size - to;
  uint8_t *bytes = sqlite3_malloc64(size + CHECKSUM_BYTES);
  memcpy(bytes, old, from);
  if (added) memcpy(bytes + from, sqlite3_value_blob(arguments[BYTES]), added);
  memcpy(bytes + from + added, old + to, old_size - to);

  knn_record record = {.kind = (knn_record_kind)sqlite3_value_int(arguments[KIND]),
                       .typed = sqlite3_value_int(arguments[TYPED])};
  knn_value owner = knn_integer_value(sqlite3_value_int64(arguments[SLOT]));
  if (record.kind != KNN_RECORD_ROSTER && sqlite3_value_type(arguments[KEY]) == SQLITE_TEXT)
    owner = knn_text_value((const char *)sqlite3_value_text(arguments[KEY]),
                           (size_t)sqlite3_value_bytes(arguments[KEY]));
  uint32_t checksum = knn_record_checksum(&record, &owner, bytes, size);
  memcpy(bytes + size, &checksum, CHECKSUM_BYTES);
  sqlite3_result_blob64(call, bytes, size + CHECKSUM_BYTES, sqlite3_free);
}

static sqlite3 *open_graph(bool text_keys) {
  char *sql =
      sqlite3_mprintf("CREATE TABLE t(id %s PRIMARY KEY, v);"
                      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 24) "
                      "INSERT INTO t SELECT 3 * i, json_array(7 * i, i * i %% 11) FROM n;"
                      "CREATE VIRTUAL TABLE g USING knn_graph(t, k=2)",
                      text_keys ? "TEXT" : "INTEGER");
  sqlite3 *db = open_database(sql);
  sqlite3_free(sql);
  sqlite3_create_function(db, "forged", 8, SQLITE_UTF8, NULL, forged, NULL, NULL);
  return db;
}

// One that breaks a constraint changes nothing.
static void apply(sqlite3 *db, const uint8_t *edit) {
  sqlite3_stmt *statement;
  int code =
      sqlite3_prepare_v2(db, edits[edit[0] % (sizeof edits / sizeof *edits)], -1, &statement, NULL);
  require(code == SQLITE_OK, sqlite3_errmsg(db));
  for (int i = 1; i < 4; i++) sqlite3_bind_int(statement, i, edit[i]);
  sqlite3_bind_blob(statement, 4, edit + EDIT_HEADER, edit[4], SQLITE_STATIC);
  sqlite3_step(statement);
  sqlite3_finalize(statement);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!size) return 0;
  sqlite3 *db = open_graph(data[0] & 1);
  for (size_t at = 1; at + EDIT_HEADER <= size && at + EDIT_HEADER + data[at + 4] <= size;
       at += EDIT_HEADER + data[at + 4])
    apply(db, data + at);
  for (size_t i = 0; i < sizeof uses / sizeof *uses; i++) attempt(db, uses[i], NULL, 0);
  if (attempt(db, "INSERT INTO g(g) VALUES ('rebuild')", NULL, 0))
    require(attempt(db, "INSERT INTO g(g) VALUES ('integrity-check')", NULL, 0),
            "a rebuild left damage");
  require(sqlite3_close(db) == SQLITE_OK, "the connection would not close");
  return 0;
}
