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

bool knn_source_find_shape(knn_job *job, knn_source *source, const knn_settings *settings) {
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
