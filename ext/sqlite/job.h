/* One piece of work on a connection: the engine's context, and SQL that reports its errors there.
 *
 * Functions that take a job return false or NULL after recording why. The first error stays. */
#ifndef KNN_SQLITE_JOB_H
#define KNN_SQLITE_JOB_H

#include "base/context.h"
#include "sqlite/connection.h"

/* Must not move once it is started. */
typedef struct knn_job {
  knn_context ctx;
  knn_connection *connection;
  const char *function; /* the SQL name that begins its messages */
  int code;             /* SQLite's result code for KNN_HOST_ERROR */
  sqlite3_stmt *heartbeat, *echo, *json_elements;
} knn_job;

/* Starts with one thread and a small budget; knn_settings_apply() gives it the user's. */
void knn_job_start(knn_job *job, knn_connection *connection, const char *function);

/* Also ends the progress bar. Free the job's spools first. */
void knn_job_end(knn_job *job);

/* Records bad input. The format is printf's. */
#define knn_refuse(job, ...) (knn_fail(&(job)->ctx, KNN_INVALID, __VA_ARGS__), false)

/* Records SQLite's result `code`, with the connection's message. Returns false. */
bool knn_job_sql_failed(knn_job *job, int code);

/* Passes on what one of SQLite's allocators returned, recording NULL as out of memory. */
void *knn_job_allocated(knn_job *job, const void *block);

/* Replaces `*copy`, which is NULL or from sqlite3_malloc(), with a copy of `text`. */
bool knn_job_copy(knn_job *job, char **copy, const char *text);

/* knn_poll() for a loop whose `step`s are too short to read the clock in each. */
static inline bool knn_poll_now_and_then(knn_context *ctx, size_t step) {
  return step % 1024 == 1023 ? knn_poll(ctx, 0) : knn_ok(ctx);
}

/* The format is sqlite3_mprintf's: %w for identifiers. Does nothing after an error. */
sqlite3_stmt *knn_job_prepare(knn_job *job, const char *format, ...);

/* Runs a statement for its effect, and finalizes it. Safe on NULL. Returns knn_ok(). */
bool knn_job_finish(knn_job *job, sqlite3_stmt *statement);

#define knn_job_run(job, ...) knn_job_finish(job, knn_job_prepare(job, __VA_ARGS__))

/* Takes over another job's error, if it has one. Returns knn_ok(). */
bool knn_job_inherit(knn_job *job, const knn_job *other);

/* True if there is a row; false at the end, on an error, or if `statement` is NULL. */
bool knn_job_step(knn_job *job, sqlite3_stmt *statement);

/* A column as text, never NULL: empty for SQL's NULL, and after running out of memory. */
const char *knn_job_text(knn_job *job, sqlite3_stmt *statement, int column);

/* SQLite's result code for the job so far. On an error, replaces `*message` (a virtual table's
 * zErrMsg, say) with one from sqlite3_malloc(). */
int knn_job_result(const knn_job *job, char **message);

/* Makes the job's error, if it has one, the result of a SQL function. */
void knn_job_raise(const knn_job *job, sqlite3_context *call);

#endif
