#include "sqlite/source.h"

#include <stdarg.h>
#include <stdio.h>

#include "sqlite/named_source.h"
#include "sqlite/source_text.h"
#include "sqlite/source_type.h"
#include "sqlite/words.h"

bool knn_source_refuse(knn_job *job, const knn_source *source, const char *format, ...) {
  char cause[sizeof job->ctx.message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  return knn_refuse(job, "source %s: %s", source->label.text, cause);
}

bool knn_source_enter(knn_job *job, const knn_source *source) {
  knn_connection *connection = job->connection;
  for (int i = 0; i < connection->depth; i++)
    if (!strcmp(connection->reading[i], source->text))
      return knn_source_refuse(job, source, "it reaches itself");
  if (connection->depth == KNN_MAX_NESTING)
    return knn_source_refuse(job, source, "sources nest deeper than %d", KNN_MAX_NESTING);
  connection->reading[connection->depth++] = source->text;
  return true;
}

void knn_source_leave(knn_job *job) {
  job->connection->depth--;
}

static bool find_group_column(knn_job *job, knn_source *source, const char *group_by) {
  knn_word_list names = {""};
  for (int i = 0; i < sqlite3_column_count(source->rows); i++) {
    const char *name = knn_job_allocated(job, sqlite3_column_name(source->rows, i));
    if (!name) return false;
    source->group_index = i;
    if (!sqlite3_stricmp(name, group_by)) return true;
    knn_word_list_add(&names, name);
  }
  return knn_source_refuse(job, source, "no such column: %s; it has %s", group_by, names.text);
}

static bool open_query(knn_job *job, knn_source *source, const char *group_by) {
  sqlite3 *db = job->connection->db;
  const char *rest = NULL;
  int code = sqlite3_prepare_v2(db, source->text, -1, &source->rows, &rest);
  if (code == SQLITE_ERROR) return knn_source_refuse(job, source, "%s", sqlite3_errmsg(db));
  if (code != SQLITE_OK) return knn_job_sql_failed(job, code);
  if (!knn_ends_query(rest)) return knn_source_refuse(job, source, "it must be one statement");
  if (!sqlite3_stmt_readonly(source->rows))
    return knn_source_refuse(job, source, "it must be read-only");
  if (sqlite3_bind_parameter_count(source->rows))
    return knn_source_refuse(job, source, "it has a parameter, which nothing can bind");
  if (sqlite3_column_count(source->rows) <= KNN_VECTOR_INDEX)
    return knn_source_refuse(job, source, "it must select two columns, an id and then a vector");
  return !group_by || find_group_column(job, source, group_by);
}

static bool open_statement(knn_job *job, knn_source *source, const char *group_by) {
  char *room = knn_job_allocated(job, sqlite3_malloc64(strlen(source->text) + 1));
  if (!room) return false;
  const char *parts[KNN_MAX_NAME_PARTS];
  int count = knn_name_split(source->text, room, parts);
  if (count)
    knn_named_source_open(job, source, parts, count, group_by);
  else if (knn_starts_query(source->text))
    open_query(job, source, group_by);
  else if (strchr(source->text, '='))
    knn_source_refuse(job, source, "expected a table or a query; options come after the source");
  else
    knn_source_refuse(job, source,
                      "expected [schema.]table[.column], with double quotes around an unusual "
                      "name, or a query that starts with SELECT, WITH or VALUES");
  sqlite3_free(room);
  return knn_ok(&job->ctx);
}

bool knn_source_open(knn_job *job, knn_source *source, const char *text,
                     const knn_settings *settings) {
  knn_value whole = knn_text_value(text, strlen(text));
  *source = (knn_source){.text = text, .label = knn_value_literal(&whole), .group_index = -1};
  if (!knn_source_enter(job, source)) return false;
  bool opened = open_statement(job, source, *settings->group_by ? settings->group_by : NULL) &&
                knn_source_find_shape(job, source, settings);
  knn_source_leave(job);
  return opened;
}

void knn_source_close(knn_source *source) {
  sqlite3_finalize(source->rows);
  sqlite3_free(source->schema);
  sqlite3_free(source->table);
  sqlite3_free(source->id_column);
  sqlite3_free(source->vector_column);
  *source = (knn_source){0};
}

bool knn_source_same(const knn_source *a, const knn_source *b) {
  return !strcmp(sqlite3_sql(a->rows), sqlite3_sql(b->rows));
}

bool knn_source_origin(knn_job *job, const knn_source *source, int index, knn_origin *origin) {
  *origin = (knn_origin){0};
  if (source->kind >= KNN_SOURCE_VIRTUAL && index == KNN_VECTOR_INDEX) {
    *origin = (knn_origin){source->schema, source->table, source->vector_column};
    return true;
  }
#ifdef KNN_HAS_ORIGINS
  if (KNN_HAS_ORIGINS)
    *origin = (knn_origin){sqlite3_column_database_name(source->rows, index),
                           sqlite3_column_table_name(source->rows, index),
                           sqlite3_column_origin_name(source->rows, index)};
#endif
  if (!origin->schema || !origin->table || !origin->column) return false;
  /* A table-valued function has a name too, but each call of it has rows of its own. */
  int code = sqlite3_table_column_metadata(job->connection->db, origin->schema, origin->table, NULL,
                                           NULL, NULL, NULL, NULL, NULL);
  return code == SQLITE_OK || (code != SQLITE_ERROR && knn_job_sql_failed(job, code));
}

bool knn_source_is_compound(knn_job *job, const knn_source *source) {
  enum { DETAIL = 3 };
  if (source->kind >= KNN_SOURCE_VIRTUAL) return false;
  sqlite3_stmt *plan = knn_job_prepare(job, "EXPLAIN QUERY PLAN %s", sqlite3_sql(source->rows));
  bool compound = false;
  while (!compound && knn_job_step(job, plan)) {
    const char *step = knn_job_text(job, plan, DETAIL);
    compound = !sqlite3_strglob("COMPOUND *", step) || !sqlite3_strglob("MERGE *", step) ||
               !strcmp(step, "RECURSIVE STEP");
  }
  sqlite3_finalize(plan);
  return compound;
}
