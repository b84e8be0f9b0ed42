#include "sqlite/id_order.h"

/* SQL cannot make a pointer, so to anyone else the function is always NULL. */
#define FUNCTION "knn_internal_id"

typedef struct sorting {
  knn_job *job;
  knn_ids *ids;
} sorting;

static void id_at(sqlite3_context *call, int count, sqlite3_value **arguments) {
  (void)count;
  sorting *sort = sqlite3_value_pointer(arguments[0], FUNCTION);
  if (!sort) return;
  size_t position = (size_t)sqlite3_value_int64(arguments[1]);
  if (!knn_ids_result(&sort->job->ctx, sort->ids, position, call)) knn_job_raise(sort->job, call);
}

bool knn_ids_sort(knn_job *job, knn_ids *ids, knn_ids *order) {
  sorting sort = {job, ids};
  sqlite3_stmt *positions =
      knn_job_prepare(job,
                      "WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT %lld) "
                      "SELECT i FROM n ORDER BY " FUNCTION "(?1, i)",
                      (sqlite3_int64)ids->count);
  if (!positions) return false;
  sqlite3_bind_pointer(positions, 1, &sort, FUNCTION, NULL);
  while (knn_job_step(job, positions)) {
    knn_value position = knn_integer_value(sqlite3_column_int64(positions, 0));
    knn_ids_add(&job->ctx, order, &position);
  }
  sqlite3_finalize(positions);
  return knn_ok(&job->ctx);
}

int knn_id_order_register(sqlite3 *db) {
  return sqlite3_create_function(db, FUNCTION, 2, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL, id_at,
                                 NULL, NULL);
}
