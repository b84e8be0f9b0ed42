#include "sqlite/vector_value.h"

#include <math.h>
#include <stdarg.h>

#include "base/memory.h"
#include "sqlite/json_vector.h"

/* The format is sqlite3_mprintf's, which ignores the locale. Returns false. */
static bool fault(knn_decoder *decoder, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  sqlite3_vsnprintf(sizeof decoder->fault, decoder->fault, format, arguments);
  va_end(arguments);
  return false;
}

static bool element_fault(knn_decoder *decoder, size_t index, double element, const char *hint) {
  return fault(decoder, "element %d is %g, expected a finite number of magnitude at most 1e18%s",
               (int)index, element, hint);
}

static bool store(knn_decoder *decoder, knn_type type, uint8_t *vector, size_t index,
                  double element) {
  if (!(fabs(element) <= KNN_MAX_MAGNITUDE)) return element_fault(decoder, index, element, "");
  if (type == KNN_BIT && index % 8 == 0) vector[index / 8] = 0;
  return knn_element_store(type, vector, index, element) ||
         fault(decoder, "element %d is %g, which type %s cannot hold", (int)index, element,
               knn_type_names[type]);
}

static size_t dimensions_in(knn_type type, size_t bytes) {
  return bytes * 8 / knn_type_bits(type);
}

static bool check_size(knn_decoder *decoder, size_t bytes) {
  knn_shape shape = decoder->shape;
  const char *type = knn_type_names[shape.type];
  if (shape.dimensions)
    return bytes == knn_shape_bytes(shape) ||
           fault(decoder, "found %d bytes, expected %d (%d dimensions of %s)", (int)bytes,
                 (int)knn_shape_bytes(shape), (int)shape.dimensions, type);
  shape.dimensions = KNN_MAX_DIMENSIONS;
  if (bytes > knn_shape_bytes(shape))
    return fault(decoder, "found %d bytes, which is more than %d dimensions of %s", (int)bytes,
                 KNN_MAX_DIMENSIONS, type);
  return bytes * 8 % knn_type_bits(shape.type) == 0 ||
         fault(decoder, "found %d bytes, expected a multiple of %d for %s", (int)bytes,
               (int)knn_type_bits(shape.type) / 8, type);
}

static const char *likely_cause(const knn_decoder *decoder, const knn_value *blob) {
  if (blob->bytes[0] == '[' && blob->bytes[blob->size - 1] == ']')
    return "; if this is JSON, CAST it AS TEXT";
  return decoder->shape.type == KNN_F32 ? "; if these are float64 values, use type=f64" : "";
}

static bool decode_blob(knn_decoder *decoder, const knn_value *blob) {
  if (!check_size(decoder, blob->size)) return false;
  knn_shape *shape = &decoder->shape;
  if (!shape->dimensions || shape->type == KNN_BIT)
    shape->dimensions = dimensions_in(shape->type, blob->size);
  size_t culprit;
  return knn_vector_check(*shape, blob->bytes, &culprit) ||
         element_fault(decoder, culprit, knn_element_unchecked(shape->type, blob->bytes, culprit),
                       likely_cause(decoder, blob));
}

static bool parse_elements(knn_job *job, knn_decoder *decoder, sqlite3_stmt *elements,
                           knn_shape *found) {
  int code;
  while ((code = sqlite3_step(elements)) == SQLITE_ROW) {
    size_t index = found->dimensions++;
    sqlite3_value *element = sqlite3_column_value(elements, 0);
    if (sqlite3_value_type(element) == SQLITE_NULL)
      return fault(decoder, "element %d of the JSON array is not a number", (int)index);
    if (!knn_reserve(&job->ctx, &decoder->parsed, &decoder->parsed_capacity,
                     knn_round_up(knn_shape_bytes(*found), 1024), 1) ||
        !store(decoder, found->type, decoder->parsed, index, sqlite3_value_double(element)))
      return false;
  }
  if (code == SQLITE_ERROR) return fault(decoder, "%s", sqlite3_errmsg(job->connection->db));
  return code == SQLITE_DONE || knn_job_sql_failed(job, code);
}

/* Asked before SQLite parses the text, which takes many times its size in memory. */
static bool has_too_many_elements(const knn_value *array) {
  if (array->size <= KNN_MAX_DIMENSIONS) return false;
  size_t count = 0;
  for (const char *at = array->bytes; count <= KNN_MAX_DIMENSIONS && (at = strpbrk(at, "[{,"));
       at++)
    count++;
  return count > KNN_MAX_DIMENSIONS;
}

static bool decode_json(knn_job *job, knn_decoder *decoder, const knn_value *array,
                        const void **vector) {
  if (has_too_many_elements(array))
    return fault(decoder, "found more than %d dimensions", KNN_MAX_DIMENSIONS);
  sqlite3_stmt *elements = knn_json_elements(job, array);
  knn_shape *shape = &decoder->shape;
  knn_shape found = {.type = shape->type};
  bool parsed = elements && parse_elements(job, decoder, elements, &found);
  sqlite3_reset(elements);
  if (!parsed || !found.dimensions) return parsed;
  if (shape->dimensions && knn_shape_bytes(found) != knn_shape_bytes(*shape))
    return fault(decoder, "found %d dimensions, expected %d", (int)found.dimensions,
                 (int)shape->dimensions);
  shape->dimensions = dimensions_in(found.type, knn_shape_bytes(found));
  *vector = decoder->parsed;
  return true;
}

bool knn_decode(knn_job *job, knn_decoder *decoder, const knn_value *value, const void **vector) {
  *vector = NULL;
  if (value->type == SQLITE_BLOB) {
    if (value->size) *vector = value->bytes;
    return !value->size || decode_blob(decoder, value);
  }
  if (knn_looks_like_json(value)) return decode_json(job, decoder, value, vector);
  if (value->type == SQLITE_NULL || (value->type == SQLITE_TEXT && !value->size)) return true;
  return fault(decoder, "found %s, expected a BLOB or a JSON array", knn_value_literal(value).text);
}

bool knn_decode_argument(knn_job *job, knn_decoder *decoder, sqlite3_value *argument,
                         const char *what, const void **vector) {
  knn_value value;
  return knn_value_read(job, argument, &value) && (knn_decode(job, decoder, &value, vector) ||
                                                   knn_refuse(job, "%s: %s", what, decoder->fault));
}

bool knn_decoder_convert(knn_job *job, knn_decoder *decoder, knn_type type, const void **vector) {
  knn_shape from = decoder->shape;
  if (type == from.type || !*vector) return true;
  size_t bytes = knn_shape_bytes((knn_shape){type, from.dimensions});
  if (!knn_reserve(&job->ctx, &decoder->converted, &decoder->converted_capacity, bytes, 1))
    return false;
  for (size_t i = 0; i < from.dimensions; i++)
    if (!store(decoder, type, decoder->converted, i, knn_element(from.type, *vector, i)))
      return false;
  *vector = decoder->converted;
  return true;
}

void knn_decoder_free(knn_decoder *decoder) {
  knn_free(decoder->parsed);
  knn_free(decoder->converted);
}

bool knn_tagged_type(sqlite3_value *value, knn_type *type) {
  enum { VEC_FLOAT32 = 223, VEC_BIT, VEC_INT8 };
  switch (sqlite3_value_subtype(value)) {
  case VEC_FLOAT32: *type = KNN_F32; return true;
  case VEC_BIT: *type = KNN_BIT; return true;
  case VEC_INT8: *type = KNN_I8; return true;
  default: return false;
  }
}
