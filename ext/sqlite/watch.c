/* The pager's data version moves with every commit. It says nothing of what a name means: a TEMP
 * table may hide another, a schema may be detached and another attached, an authorizer may be set.
 * SQLite prepares its statements again after each of those, so a sentinel statement tells. */
#include "sqlite/watch.h"

#include <string.h>

static bool is_writing(const knn_job *job, const char *schema) {
  return sqlite3_txn_state(job->connection->db, schema) == SQLITE_TXN_WRITE;
}

/* sqlite3_deserialize() swaps one such database for another and leaves no trace. */
static bool is_deserialized(const knn_job *job, const char *schema) {
  sqlite3_vfs *vfs = NULL;
  sqlite3_file_control(job->connection->db, schema, SQLITE_FCNTL_VFS_POINTER, &vfs);
  return !vfs || !strcmp(vfs->zName, "memdb");
}

static bool reads_uncommitted(knn_job *job) {
  sqlite3_stmt *pragma = knn_job_prepare(job, "PRAGMA read_uncommitted");
  bool reads = knn_job_step(job, pragma) && sqlite3_column_int(pragma, 0);
  sqlite3_finalize(pragma);
  return reads;
}

/* Running the sentinel also starts a read, without which others' commits do not show. */
static bool take_reading(knn_job *job, knn_watch *watch) {
  int code = sqlite3_step(watch->sentinel);
  /* A plain error means that the schema is gone. */
  if (code != SQLITE_DONE && code != SQLITE_ERROR) knn_job_sql_failed(job, code);
  sqlite3_reset(watch->sentinel);
  watch->preparations = sqlite3_stmt_status(watch->sentinel, SQLITE_STMTSTATUS_REPREPARE, 0);
  return code == SQLITE_DONE && !is_deserialized(job, watch->schema) &&
         sqlite3_file_control(job->connection->db, watch->schema, SQLITE_FCNTL_DATA_VERSION,
                              &watch->version) == SQLITE_OK;
}

bool knn_watch_start(knn_job *job, knn_watch *watch, const char *schema) {
  if (is_writing(job, schema) || reads_uncommitted(job)) return false;
  watch->sentinel = knn_job_prepare(job, "SELECT 1 FROM \"%w\".sqlite_master LIMIT 0", schema);
  if (watch->sentinel && knn_job_copy(job, &watch->schema, schema) && take_reading(job, watch))
    return true;
  knn_watch_end(watch);
  return false;
}

knn_verdict knn_watch_check(knn_job *job, knn_watch *watch) {
  knn_watch now = *watch;
  if (!watch->sentinel || !take_reading(job, &now) || now.version != watch->version ||
      now.preparations != watch->preparations)
    return KNN_CHANGED;
  return is_writing(job, watch->schema) ? KNN_UNSETTLED : KNN_UNCHANGED;
}

void knn_watch_end(knn_watch *watch) {
  sqlite3_finalize(watch->sentinel);
  sqlite3_free(watch->schema);
  *watch = (knn_watch){0};
}
