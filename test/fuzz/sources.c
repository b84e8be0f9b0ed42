// The bytes name a source, which may be read but must change nothing. A query may fail in any way.
#include "target.h"

static sqlite3 *open_sources(void) {
  sqlite3 *db = open_database(
      "CREATE TABLE t(id INTEGER PRIMARY KEY, v BLOB);"
      "INSERT INTO t(v) VALUES (knn_vector('[1, 2]')), ('[3, 4]'), (NULL);"
      "CREATE TABLE \"a.b\"(\"c\"\"d\" TEXT PRIMARY KEY, v F16_BLOB(2), w) WITHOUT ROWID;"
      "INSERT INTO \"a.b\" VALUES ('x', '[1, 2]', '[1]'), ('y', '[0, 2]', '[2]');"
      "CREATE VIEW u AS SELECT id, v FROM t;"
      "CREATE VIRTUAL TABLE g USING knn_graph(t, k=1);"
      "ATTACH ':memory:' AS aux;"
      "CREATE TABLE aux.t AS SELECT * FROM t");
  // Made-up paths are not ours to open.
  sqlite3_create_module(db, "knn_read", NULL, NULL);
  return db;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static sqlite3 *db;
  if (!db) db = open_sources();
  int changes = sqlite3_total_changes(db);
  run(db, "SELECT * FROM knn_join(?, 't', 1)", data, size);
  run(db, "SELECT * FROM knn_search('[1, 1]', 1, ?)", data, size);
  require(sqlite3_total_changes(db) == changes && sqlite3_get_autocommit(db),
          "a source changed the database");
  return 0;
}
