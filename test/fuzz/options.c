// The bytes are an options string. The first one picks who gets it.
#include "target.h"

static const char *const calls[] = {
    "SELECT * FROM knn_join('t.v', 't.v', 2, 'exact', ?)",
    "SELECT * FROM knn_join('t.v', 't.w', NULL, 'bnlj', ?)",
    "SELECT * FROM knn_join('t.v', 't.v', 2, 'approx', ?)",
    "SELECT * FROM knn_join('t.v', 't.w', 2, 'equal_width', ?)",
    "SELECT * FROM knn_join('t.v', 't.v', 2, 'dst', ?)",
    "SELECT * FROM knn_join('t.v', 't.v', 2, ?)",
    "SELECT * FROM knn_search(1, 2, 't.v', ?)",
    "SELECT * FROM npsim_knn('[1, 2]', 2, 't.v', ?)",
    "SELECT * FROM knn_clusters('t.v', 1, ?)",
    "SELECT * FROM knn_partitions('t.v', 'dst', ?)",
    "SELECT knn_distance(v, w, ?) FROM t",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static sqlite3 *db;
  if (!db)
    db = open_database(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, v, w, g);"
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 12) "
        "INSERT INTO t SELECT i, knn_vector(json_array(i % 5, 2)), json_array(1, i), i % 3 FROM n");
  if (size) attempt(db, calls[data[0] % (sizeof calls / sizeof *calls)], data + 1, size - 1);
  return 0;
}
