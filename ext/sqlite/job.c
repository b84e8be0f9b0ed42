#include "sqlite/job.h"

#include <stdarg.h>

#include "base/system.h"
#include "sqlite/host.h"

#define STARTING_MEMORY ((uint64_t)64 << 20)

/* A job that ends sooner never pays for asking whether to stop. */
#define FIRST_POLL_SECONDS 0.001

void knn_job_start(knn_job *job, knn_connection *connection, const char *function) {
  *job = (knn_job){.connection = connection, .function = function};
  knn_context_init(&job->ctx, &knn_sqlite_host, job, 1, STARTING_MEMORY);
  job->ctx.next_poll = knn_now() + FIRST_POLL_SECONDS;
}

void knn_job_end(knn_job *job) {
  knn_progress_finish(&job->ctx.progress, false);
  sqlite3_finalize(job->heartbeat);
  sqlite3_finalize(job->echo);
  sqlite3_finalize(job->json_elements);
}

bool knn_job_sql_failed(knn_job *job, int code) {
  if (knn_ok(&job->ctx)) job->code = code;
  return knn_fail(&job->ctx, KNN_HOST_ERROR, "%s", sqlite3_errmsg(job->connection->db));
}

void *knn_job_allocated(knn_job *job, const void *block) {
  if (!block) knn_fail(&job->ctx, KNN_NO_MEMORY, "out of memory");
  return (void *)block;
}

bool knn_job_copy(knn_job *job, char **copy, const char *text) {
  sqlite3_free(*copy);
  *copy = knn_job_allocated(job, sqlite3_mprintf("%s", text));
  return *copy;
}

sqlite3_stmt *knn_job_prepare(knn_job *job, const char *format, ...) {
  if (!knn_ok(&job->ctx)) return NULL;
  va_list arguments;
  va_start(arguments, format);
  char *sql = knn_job_allocated(job, sqlite3_vmprintf(format, arguments));
  va_end(arguments);
  if (!sql) return NULL;
  sqlite3_stmt *statement = NULL;
  int code = sqlite3_prepare_v2(job->connection->db, sql, -1, &statement, NULL);
  if (code != SQLITE_OK) knn_job_sql_failed(job, code);
  sqlite3_free(sql);
  return statement;
}

bool knn_job_step(knn_job *job, sqlite3_stmt *statement) {
  if (!statement || !knn_ok(&job->ctx)) return false;
  int code = sqlite3_step(statement);
  return code == SQLITE_ROW || (code != SQLITE_DONE && knn_job_sql_failed(job, code));
}

bool knn_job_finish(knn_job *job, sqlite3_stmt *statement) {
  knn_job_step(job, statement);
  sqlite3_finalize(statement);
  return knn_ok(&job->ctx);
}

bool knn_job_inherit(knn_job *job, const knn_job *other) {
  if (knn_ok(&other->ctx) || !knn_ok(&job->ctx)) return knn_ok(&job->ctx);
  job->code = other->code;
  return knn_fail(&job->ctx, other->ctx.status, "%s", other->ctx.message);
}

const char *knn_job_text(knn_job *job, sqlite3_stmt *statement, int column) {
  if (sqlite3_column_type(statement, column) == SQLITE_NULL) return "";
  const char *text = knn_job_allocated(job, sqlite3_column_text(statement, column));
  return text ? text : "";
}

int knn_job_result(const knn_job *job, char **message) {
  knn_status status = job->ctx.status;
  if (status == KNN_OK) return SQLITE_OK;
  if (status == KNN_NO_MEMORY || job->code == SQLITE_NOMEM) return SQLITE_NOMEM;
  sqlite3_free(*message);
  /* SQLite's own messages pass unchanged, so that nested calls do not bury the cause. */
  *message = status == KNN_INVALID ? sqlite3_mprintf("%s: %s", job->function, job->ctx.message)
                                   : sqlite3_mprintf("%s", job->ctx.message);
  if (!*message) return SQLITE_NOMEM;
  return status == KNN_HOST_ERROR && job->code ? job->code : SQLITE_ERROR;
}

void knn_job_raise(const knn_job *job, sqlite3_context *call) {
  char *message = NULL;
  int code = knn_job_result(job, &message);
  if (code == SQLITE_NOMEM) {
    sqlite3_result_error_nomem(call);
  } else if (code != SQLITE_OK) {
    sqlite3_result_error(call, message, -1);
    sqlite3_result_error_code(call, code);
  }
  sqlite3_free(message);
}
