/* A list of ids, or of any values but NULL, by position and within the memory budget. */
#ifndef KNN_SQLITE_IDS_H
#define KNN_SQLITE_IDS_H

#include "base/shelf.h"
#include "sqlite/value.h"

/* Each form costs more than the one before, and a list takes the first that fits it. */
typedef enum knn_id_form {
  KNN_IDS_CONSECUTIVE, /* first, first + 1, ...: nothing is stored */
  KNN_IDS_ASCENDING,   /* integers, in `words` */
  KNN_IDS_INTEGERS,
  KNN_IDS_MIXED /* in `records`, a type byte and then the value; `words` say where each ends */
} knn_id_form;

/* All zero is empty. */
typedef struct knn_ids {
  size_t count;
  knn_id_form form;
  unsigned types; /* bit SQLITE_TEXT, and so on, for each type among them */
  int64_t first, last;
  knn_shelf words, records;
} knn_ids;

bool knn_ids_add(knn_context *ctx, knn_ids *ids, const knn_value *id);

/* The bytes of `id` are valid until the next call on `ids`. */
bool knn_ids_get(knn_context *ctx, knn_ids *ids, size_t position, knn_value *id);

/* Makes one a function's or a column's result. */
static inline bool knn_ids_result(knn_context *ctx, knn_ids *ids, size_t position,
                                  sqlite3_context *call) {
  if (ids->form == KNN_IDS_CONSECUTIVE) {
    sqlite3_result_int64(call, ids->first + (int64_t)position);
    return true;
  }
  knn_value id;
  if (!knn_ids_get(ctx, ids, position, &id)) return false;
  knn_value_result(&id, call);
  return true;
}

/* Leaves it empty. */
void knn_ids_free(knn_context *ctx, knn_ids *ids);

#endif
