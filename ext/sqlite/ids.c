#include "sqlite/ids.h"

static knn_id_form form_with(const knn_ids *ids, const knn_value *id) {
  if (id->type != SQLITE_INTEGER) return KNN_IDS_MIXED;
  if (!ids->count) return KNN_IDS_CONSECUTIVE;
  if (id->integer <= ids->last) return KNN_IDS_INTEGERS;
  return id->integer - 1 == ids->last ? KNN_IDS_CONSECUTIVE : KNN_IDS_ASCENDING;
}

static bool store(knn_context *ctx, knn_ids *ids, const knn_value *id) {
  knn_spool *words = &ids->words.spool;
  knn_spool *records = &ids->records.spool;
  if (ids->form != KNN_IDS_MIXED)
    return knn_spool_append(ctx, words, &id->integer, sizeof(int64_t));
  uint8_t type = (uint8_t)id->type;
  return knn_spool_append(ctx, records, &type, 1) &&
         (knn_value_has_bytes(id)
              ? knn_spool_append(ctx, records, id->bytes, id->size)
              : knn_spool_append(ctx, records, &id->integer, sizeof(int64_t))) &&
         knn_spool_append(ctx, words, &records->size, sizeof records->size);
}

static bool change_form(knn_context *ctx, knn_ids *ids, knn_id_form form) {
  if (ids->form == KNN_IDS_ASCENDING && form == KNN_IDS_INTEGERS) {
    ids->form = form;
    return true;
  }
  knn_ids old = *ids;
  ids->form = form;
  ids->words = (knn_shelf){0};
  knn_value id;
  for (size_t i = 0; i < old.count && knn_poll_now_and_then(ctx, i); i++)
    if (knn_ids_get(ctx, &old, i, &id)) store(ctx, ids, &id);
  knn_ids_free(ctx, &old);
  return knn_ok(ctx);
}

bool knn_ids_add(knn_context *ctx, knn_ids *ids, const knn_value *id) {
  if (ids->count == KNN_MAX_ROWS)
    return knn_fail(ctx, KNN_INVALID, "a source can have at most %u rows", KNN_MAX_ROWS);
  knn_id_form form = form_with(ids, id);
  if (form > ids->form && !change_form(ctx, ids, form)) return false;
  if (ids->form != KNN_IDS_CONSECUTIVE && !store(ctx, ids, id)) return false;
  if (!ids->count++) ids->first = id->integer;
  ids->last = id->integer;
  ids->types |= 1U << id->type;
  return true;
}

static bool get_record(knn_context *ctx, knn_ids *ids, size_t position, knn_value *id) {
  uint64_t start;
  size_t size;
  if (!knn_shelf_extent(ctx, &ids->words, position, &start, &size)) return false;
  const char *record = knn_shelf_view(ctx, &ids->records, start, size);
  if (!record) return false;
  *id = (knn_value){.type = record[0], .bytes = record + 1};
  if (knn_value_has_bytes(id))
    id->size = size - 1;
  else
    memcpy(&id->integer, record + 1, sizeof id->integer);
  return true;
}

bool knn_ids_get(knn_context *ctx, knn_ids *ids, size_t position, knn_value *id) {
  if (ids->form == KNN_IDS_MIXED) return get_record(ctx, ids, position, id);
  if (ids->form == KNN_IDS_CONSECUTIVE) {
    *id = knn_integer_value(ids->first + (int64_t)position);
    return true;
  }
  const int64_t *word =
      knn_shelf_view(ctx, &ids->words, (uint64_t)position * sizeof *word, sizeof *word);
  if (word) *id = knn_integer_value(*word);
  return word;
}

void knn_ids_free(knn_context *ctx, knn_ids *ids) {
  knn_shelf_free(ctx, &ids->words);
  knn_shelf_free(ctx, &ids->records);
  *ids = (knn_ids){0};
}
