#include "sqlite/point.h"

#include "base/memory.h"
#include "sqlite/json_vector.h"

static bool has_size_of(const knn_value *blob, knn_type type, knn_shape shape) {
  return blob->size == knn_shape_bytes((knn_shape){type, shape.dimensions});
}

/* JSON keeps the precision of f32 against narrower rows, as it does in a join. */
static knn_type type_of(const knn_value *value, const knn_settings *settings, knn_shape shape) {
  if (shape.type == KNN_BIT) return KNN_BIT;
  if (value->type == SQLITE_BLOB)
    return has_size_of(value, KNN_F32, shape) && !has_size_of(value, shape.type, shape)
               ? KNN_F32
               : shape.type;
  return shape.type == KNN_F64 || knn_given(settings, KNN_OPTION_TYPE) ? shape.type : KNN_F32;
}

static bool is_id(const knn_value *value, const knn_settings *settings, knn_shape shape,
                  const knn_value *first_id) {
  if (value->type == SQLITE_NULL) return false;
  if (knn_given(settings, KNN_OPTION_POINT)) return settings->point == KNN_POINT_ID;
  if (!knn_value_has_bytes(value)) return true;
  if (!value->size) return false;
  if (value->type == SQLITE_TEXT) return !knn_looks_like_json(value);
  return first_id->type == SQLITE_BLOB &&
         !has_size_of(value, type_of(value, settings, shape), shape);
}

bool knn_point_is_guess(const knn_point *point, const knn_settings *settings) {
  return !point->is_id && point->value.type == SQLITE_BLOB && point->value.size &&
         !knn_given(settings, KNN_OPTION_POINT);
}

bool knn_point_refuse_guess(knn_job *job, const knn_point *point) {
  return knn_refuse(job, "point %s could be an id or a vector; add point=id or point=vector",
                    knn_value_literal(&point->value).text);
}

static bool read_vector(knn_job *job, knn_point *point, sqlite3_value *argument,
                        const knn_settings *settings, knn_shape shape) {
  knn_query *query = &point->query;
  query->type = type_of(&point->value, settings, shape);
  point->decoder.shape = (knn_shape){query->type, shape.dimensions};
  if (!knn_decode_argument(job, &point->decoder, argument, "point", &query->vector)) return false;
  if (!query->vector) return true;
  if (*settings->group_by || (knn_given(settings, KNN_OPTION_SELF) && !settings->self))
    return knn_refuse(job, "option %s needs the id of a row as the point, not a vector",
                      *settings->group_by ? "group_by" : "self=0");
  if (settings->engine.metric == KNN_COSINE &&
      knn_vector_is_zero(point->decoder.shape, query->vector))
    query->vector = NULL;
  return true;
}

bool knn_point_read(knn_job *job, knn_point *point, sqlite3_value *argument,
                    const knn_settings *settings, knn_shape shape, const knn_value *first_id) {
  point->query.vector = NULL;
  point->row = KNN_NO_ROW;
  if (!knn_value_read(job, argument, &point->value)) return false;
  point->is_id = is_id(&point->value, settings, shape, first_id);
  if (knn_point_is_guess(point, settings) && first_id->type == SQLITE_BLOB &&
      first_id->size == point->value.size)
    return knn_point_refuse_guess(job, point);
  return point->is_id || read_vector(job, point, argument, settings, shape);
}

void *knn_point_room(knn_job *job, knn_point *point, knn_shape shape) {
  if (!knn_reserve(&job->ctx, &point->copy, &point->copy_capacity, knn_shape_bytes(shape), 1))
    return NULL;
  point->query.type = shape.type;
  point->query.vector = point->copy;
  return point->copy;
}

void knn_point_free(knn_point *point) {
  knn_decoder_free(&point->decoder);
  knn_free(point->copy);
}
