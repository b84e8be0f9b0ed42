#include "sqlite/source_type.h"

#include <stdlib.h>

#include "sqlite/vector_value.h"
#include "sqlite/words.h"

/* Reads a declaration such as F16_BLOB(384). */
static bool read_declaration(const char *text, knn_shape *shape) {
  size_t length = strcspn(text, "_");
  int type = knn_word_find(text, length, knn_type_names, KNN_TYPE_COUNT);
  text += length;
  length = knn_word_length(text);
  if (type < 0 || !knn_word_is(text, length, "_BLOB")) return false;
  text = knn_skip_space(text + length);
  *shape = (knn_shape){(knn_type)type, *text == '(' ? strtoul(text + 1, NULL, 10) : 0};
  return true;
}

/* A vec0 column declares no type and tags its values instead. A sort or a subquery loses the
 * tags, so ask the table itself. */
static bool read_tag(knn_job *job, const knn_source *source, knn_type *type) {
  knn_origin origin;
  if (source->kind == KNN_SOURCE_TABLE ||
      !knn_source_origin(job, source, KNN_VECTOR_INDEX, &origin))
    return false;
  sqlite3_stmt *first = knn_job_prepare(job, "SELECT t.\"%w\" FROM \"%w\".\"%w\" AS t",
                                        origin.column, origin.schema, origin.table);
  bool tagged = knn_job_step(job, first) && knn_tagged_type(sqlite3_column_value(first, 0), type);
  sqlite3_finalize(first);
  return tagged;
}

static bool check_metric(knn_job *job, const knn_source *source, knn_type declared, bool hamming) {
  if (declared == KNN_BIT && !hamming)
    return knn_source_refuse(job, source, "its bit vectors need metric=hamming");
  /* Bits are often packed into bytes, but never into floats. */
  if (hamming && knn_type_bits(declared) > 8)
    return knn_source_refuse(job, source, "metric hamming takes bit vectors, not %s",
                             knn_type_names[declared]);
  return true;
}

static bool take_declared_shape(knn_job *job, knn_source *source, const knn_settings *settings) {
  knn_shape *shape = &source->shape;
  *shape = (knn_shape){settings->type, (size_t)settings->dimensions};
  bool typed = knn_given(settings, KNN_OPTION_TYPE);
  const char *declaration = sqlite3_column_decltype(source->rows, KNN_VECTOR_INDEX);
  knn_shape declared = {0};
  if (declaration && *declaration ? !read_declaration(declaration, &declared)
                                  : typed || !read_tag(job, source, &declared.type))
    return knn_ok(&job->ctx);

  bool hamming = settings->engine.metric == KNN_HAMMING;
  if (!typed && !check_metric(job, source, declared.type, hamming)) return false;
  if (!typed && !hamming) shape->type = declared.type;
  if (shape->type != declared.type || !declared.dimensions) return true;
  if (declared.dimensions > KNN_MAX_DIMENSIONS)
    return knn_source_refuse(job, source, "%s has more than %d dimensions", declaration,
                             KNN_MAX_DIMENSIONS);
  if (shape->dimensions && shape->dimensions != declared.dimensions)
    return knn_source_refuse(job, source, "it is declared %s, but the options say dimensions=%zu",
                             declaration, shape->dimensions);
  shape->dimensions = declared.dimensions;
  return true;
}

/* Refuses a table that declares vectors, but none that the source's could be. */
static void check_table(knn_job *job, const knn_source *source, const char *schema,
                        const char *table) {
  enum { NAME = 1, TYPE };
  knn_type type = source->shape.type;
  knn_shape other = source->shape;
  const char *vector = knn_job_allocated(job, sqlite3_column_name(source->rows, KNN_VECTOR_INDEX));
  sqlite3_stmt *columns = knn_job_prepare(job, "PRAGMA \"%w\".table_xinfo(%Q)", schema, table);
  bool agrees = false;
  while (!agrees && knn_job_step(job, columns))
    agrees = read_declaration(knn_job_text(job, columns, TYPE), &other)
                 ? other.type == type
                 : !sqlite3_stricmp(knn_job_text(job, columns, NAME), vector);
  sqlite3_finalize(columns);
  if (!agrees && other.type != type)
    knn_source_refuse(job, source,
                      "one of its SELECTs gives %s vectors, but table %s declares %s; "
                      "make them one type, and name it with type=",
                      knn_type_names[type], table, knn_type_names[other.type]);
}

static void check_opened(knn_job *job, const knn_source *source, int database, int root_page) {
  enum { NUMBER, NAME };
  sqlite3_stmt *schemas = knn_job_prepare(job, "PRAGMA database_list");
  while (knn_job_step(job, schemas)) {
    if (sqlite3_column_int(schemas, NUMBER) != database) continue;
    const char *schema = knn_job_text(job, schemas, NAME);
    sqlite3_stmt *table = knn_job_prepare(
        job, "SELECT tbl_name FROM \"%w\".sqlite_master WHERE rootpage = %d", schema, root_page);
    if (knn_job_step(job, table)) check_table(job, source, schema, knn_job_text(job, table, 0));
    sqlite3_finalize(table);
  }
  sqlite3_finalize(schemas);
}

/* SQLite gives a UNION the declaration of just one SELECT, and only its program shows the others'
 * tables. */
static bool check_compound(knn_job *job, const knn_source *source) {
  enum { OPCODE = 1, ROOT_PAGE = 3, DATABASE };
  sqlite3_stmt *program = knn_job_prepare(job, "EXPLAIN %s", sqlite3_sql(source->rows));
  while (knn_job_step(job, program))
    if (!strcmp(knn_job_text(job, program, OPCODE), "OpenRead"))
      check_opened(job, source, sqlite3_column_int(program, DATABASE),
                   sqlite3_column_int(program, ROOT_PAGE));
  sqlite3_finalize(program);
  return knn_ok(&job->ctx);
}

bool knn_source_find_shape(knn_job *job, knn_source *source, const knn_settings *settings) {
  if (!take_declared_shape(job, source, settings)) return false;
  if (knn_given(settings, KNN_OPTION_TYPE) || settings->engine.metric == KNN_HAMMING ||
      !knn_source_is_compound(job, source))
    return knn_ok(&job->ctx);
  return check_compound(job, source);
}
