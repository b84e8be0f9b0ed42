#include "sqlite/read_table.h"

#include "format/vector_file.h"
#include "sqlite/options.h"

enum { READ_ID, READ_VECTOR, READ_COLUMNS };
enum { READ_PATH, READ_OPTIONS, READ_ARGUMENTS };

#define READ_BY_ID (1 << KNN_MAX_ARGUMENTS)

typedef struct read_work {
  knn_job job;
  knn_vector_file *file;
  char *label; /* begins every message about the file */
} read_work;

typedef struct read_cursor {
  knn_cursor base;
  uint64_t id, end;
} read_cursor;

static void read_free_work(void *block) {
  read_work *work = block;
  knn_vector_file_close(work->file);
  knn_job_end(&work->job);
  sqlite3_free(work->label);
  sqlite3_free(work);
}

static bool read_open_file(read_work *work, sqlite3_value *const *arguments) {
  knn_job *job = &work->job;
  knn_settings settings = knn_default_settings();
  const char *path = knn_text_argument(job, arguments[READ_PATH], "the path");
  if (!path || !knn_settings_read(job, &settings, KNN_FOR_READ, arguments[READ_OPTIONS]))
    return false;
  work->label = knn_job_allocated(job, sqlite3_mprintf("%s: %Q", job->function, path));
  if (!work->label) return false;
  job->function = work->label;
  work->file = knn_vector_file_open(&job->ctx, path, settings.type);
  if (!work->file) return false;
  size_t found = knn_vector_file_shape(work->file).dimensions;
  if (settings.dimensions && settings.dimensions != found && knn_vector_file_rows(work->file))
    return knn_refuse(job, "its rows have %d dimensions; expected %d", (int)found,
                      (int)settings.dimensions);
  return true;
}

/* `id = ?` is a seek. SQLite checks the row again, so its rules of comparison decide. */
static int read_plan(sqlite3_vtab *vtab, sqlite3_index_info *plan) {
  int code = knn_table_plan(vtab, plan);
  if (code != SQLITE_OK || !(plan->idxNum & 1 << READ_PATH)) return code;
  for (int i = 0; i < plan->nConstraint; i++) {
    const struct sqlite3_index_constraint *term = &plan->aConstraint[i];
    if (!term->usable || term->iColumn != READ_ID || term->op != SQLITE_INDEX_CONSTRAINT_EQ)
      continue;
    plan->aConstraintUsage[i].argvIndex = knn_plan_arguments(plan->idxNum) + 1;
    plan->idxNum |= READ_BY_ID;
    plan->estimatedRows = 1;
    plan->estimatedCost = 100;
    return SQLITE_OK;
  }
  plan->orderByConsumed =
      plan->nOrderBy == 1 && plan->aOrderBy[0].iColumn == READ_ID && !plan->aOrderBy[0].desc;
  return SQLITE_OK;
}

static int read_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count,
                       sqlite3_value **values) {
  (void)unused;
  read_cursor *cursor = (read_cursor *)base;
  cursor->id = cursor->end = 0;
  int code = knn_cursor_bind(&cursor->base, plan, values);
  if (code != SQLITE_OK) return code;
  read_work *work = cursor->base.work;
  if (!work) {
    cursor->base.work = work = sqlite3_malloc(sizeof *work);
    if (!work) return SQLITE_NOMEM;
    *work = (read_work){0};
    knn_job_start(&work->job, knn_cursor_table(&cursor->base)->connection, "knn_read");
    read_open_file(work, cursor->base.arguments);
  }
  if (!knn_ok(&work->job.ctx)) return knn_cursor_result(&cursor->base, &work->job);
  cursor->end = knn_vector_file_rows(work->file);
  if (plan & READ_BY_ID) {
    double id = sqlite3_value_double(values[count - 1]);
    bool present = id >= 0 && id < (double)cursor->end;
    cursor->id = present ? (uint64_t)id : 0;
    cursor->end = cursor->id + present;
  }
  return SQLITE_OK;
}

static int read_next(sqlite3_vtab_cursor *base) {
  ((read_cursor *)base)->id++;
  return SQLITE_OK;
}

static int read_at_end(sqlite3_vtab_cursor *base) {
  const read_cursor *cursor = (read_cursor *)base;
  return cursor->id >= cursor->end;
}

/* A row is read only here, so a WHERE on id can step over one that is bad. */
static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column) {
  const read_cursor *cursor = (read_cursor *)base;
  read_work *work = cursor->base.work;
  if (column == READ_ID) {
    sqlite3_result_int64(call, (sqlite3_int64)cursor->id);
  } else if (column == READ_VECTOR) {
    const void *vector = knn_vector_file_read(&work->job.ctx, work->file, cursor->id);
    if (!vector) return knn_cursor_result(&cursor->base, &work->job);
    sqlite3_result_blob64(call, vector, knn_shape_bytes(knn_vector_file_shape(work->file)),
                          SQLITE_TRANSIENT);
  } else {
    knn_cursor_echo(&cursor->base, call, column);
  }
  return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
  *rowid = (sqlite3_int64)((read_cursor *)base)->id;
  return SQLITE_OK;
}

const knn_table_function knn_read_function = {
    .name = "knn_read",
    .usage = "knn_read(path [, options])",
    .schema = "CREATE TABLE x(id INTEGER, vector BLOB, knn_path HIDDEN, knn_options HIDDEN)",
    .columns = READ_COLUMNS,
    .arguments = READ_ARGUMENTS,
    .required = 1,
    .cursor_size = sizeof(read_cursor),
    .free_work = read_free_work,
    .module = {KNN_TABLE_METHODS, .xBestIndex = read_plan, .xFilter = read_filter,
               .xNext = read_next, .xEof = read_at_end, .xColumn = read_column,
               .xRowid = read_rowid}};
