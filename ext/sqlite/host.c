#include "sqlite/host.h"

#include "sqlite/job.h"

/* Running a statement notices both sqlite3_interrupt() and a progress handler, on any version.
 * It is kept, since a handler is called after so many instructions of one statement. */
static bool keep_going(void *host) {
  knn_job *job = host;
  if (!job->heartbeat) job->heartbeat = knn_job_prepare(job, "SELECT 1");
  bool going = knn_job_step(job, job->heartbeat);
  sqlite3_reset(job->heartbeat);
  return going;
}

static bool file_succeeded(knn_job *job, int code, const char *verb) {
  if (code == SQLITE_OK) return true;
  if (knn_ok(&job->ctx)) job->code = code;
  return knn_fail(&job->ctx, KNN_HOST_ERROR,
                  "%s: cannot %s a temporary file: %s; raise memory=, or set SQLITE_TMPDIR to a "
                  "folder with room",
                  job->function, verb, sqlite3_errstr(code));
}

static void temp_close(void *host, void *handle) {
  (void)host;
  sqlite3_file *file = handle;
  if (file->pMethods) file->pMethods->xClose(file);
  sqlite3_free(file);
}

static void *temp_open(void *host) {
  knn_job *job = host;
  sqlite3_vfs *vfs = NULL;
  int code = sqlite3_file_control(job->connection->db, "main", SQLITE_FCNTL_VFS_POINTER, &vfs);
  if (!file_succeeded(job, code, "open")) return NULL;
  /* A deserialized database has a file system of its own, which keeps every file in memory. */
  if (!strcmp(vfs->zName, "memdb")) vfs = sqlite3_vfs_find(NULL);
  sqlite3_file *file = knn_job_allocated(job, sqlite3_malloc(vfs->szOsFile));
  if (!file) return NULL;
  memset(file, 0, (size_t)vfs->szOsFile);
  int flags = SQLITE_OPEN_TEMP_JOURNAL | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE |
              SQLITE_OPEN_EXCLUSIVE | SQLITE_OPEN_DELETEONCLOSE;
  if (file_succeeded(job, vfs->xOpen(vfs, NULL, file, flags, &flags), "open")) return file;
  temp_close(job, file);
  return NULL;
}

static bool temp_write(void *host, void *handle, uint64_t offset, const void *bytes, size_t size) {
  sqlite3_file *file = handle;
  int code = file->pMethods->xWrite(file, bytes, (int)size, (sqlite3_int64)offset);
  return file_succeeded(host, code, "write to");
}

static bool temp_read(void *host, void *handle, uint64_t offset, void *bytes, size_t size) {
  sqlite3_file *file = handle;
  int code = file->pMethods->xRead(file, bytes, (int)size, (sqlite3_int64)offset);
  return file_succeeded(host, code, "read");
}

const knn_host knn_sqlite_host = {keep_going, temp_open, temp_write, temp_read, temp_close};
