#include "sqlite/value.h"

#include "base/memory.h"
#include "base/random.h"

bool knn_value_read(knn_job *job, sqlite3_value *from, knn_value *value) {
  *value = (knn_value){.type = from ? sqlite3_value_type(from) : SQLITE_NULL};
  if (value->type == SQLITE_INTEGER) value->integer = sqlite3_value_int64(from);
  if (value->type == SQLITE_FLOAT) value->real = sqlite3_value_double(from);
  if (!knn_value_has_bytes(value)) return true;
  if (value->type == SQLITE_TEXT) {
    value->bytes = (const char *)sqlite3_value_text(from);
    value->size = (size_t)sqlite3_value_bytes(from);
  } else {
    value->size = (size_t)sqlite3_value_bytes(from);
    value->bytes = value->size ? sqlite3_value_blob(from) : "";
  }
  return knn_job_allocated(job, value->bytes);
}

void knn_value_result(const knn_value *value, sqlite3_context *call) {
  int size = (int)value->size;
  switch (value->type) {
  case SQLITE_INTEGER: sqlite3_result_int64(call, value->integer); break;
  case SQLITE_FLOAT: sqlite3_result_double(call, value->real); break;
  case SQLITE_TEXT: sqlite3_result_text(call, value->bytes, size, SQLITE_TRANSIENT); break;
  case SQLITE_BLOB: sqlite3_result_blob(call, value->bytes, size, SQLITE_TRANSIENT); break;
  default: sqlite3_result_null(call);
  }
}

static int bind_value(sqlite3_stmt *statement, int parameter, const knn_value *value) {
  switch (value->type) {
  case SQLITE_INTEGER: return sqlite3_bind_int64(statement, parameter, value->integer);
  case SQLITE_FLOAT: return sqlite3_bind_double(statement, parameter, value->real);
  case SQLITE_TEXT:
    return sqlite3_bind_text64(statement, parameter, value->bytes, value->size, SQLITE_STATIC,
                               SQLITE_UTF8);
  case SQLITE_BLOB:
    return sqlite3_bind_blob64(statement, parameter, value->bytes, value->size, SQLITE_STATIC);
  default: return sqlite3_bind_null(statement, parameter);
  }
}

bool knn_value_bind(knn_job *job, sqlite3_stmt *statement, int parameter, const knn_value *value) {
  if (!statement) return false;
  int code = bind_value(statement, parameter, value);
  return code == SQLITE_OK || knn_job_sql_failed(job, code);
}

bool knn_value_to_number(knn_job *job, knn_value *value) {
  if (value->type != SQLITE_TEXT) return true;
  if (!job->echo) job->echo = knn_job_prepare(job, "SELECT ?1");
  if (!job->echo) return false;
  int code = sqlite3_bind_text(job->echo, 1, value->bytes, (int)value->size, SQLITE_TRANSIENT);
  if (code != SQLITE_OK) return knn_job_sql_failed(job, code);
  if (knn_job_step(job, job->echo)) {
    sqlite3_value *echoed = sqlite3_column_value(job->echo, 0);
    if (sqlite3_value_numeric_type(echoed) != SQLITE_TEXT) knn_value_read(job, echoed, value);
  }
  sqlite3_reset(job->echo);
  return knn_ok(&job->ctx);
}

knn_collation knn_collation_named(const char *name) {
  static const char *const names[KNN_OTHER_COLLATION] = {"BINARY", "NOCASE", "RTRIM"};
  knn_collation collation = KNN_BINARY;
  while (collation < KNN_OTHER_COLLATION && sqlite3_stricmp(name, names[collation])) collation++;
  return collation;
}

knn_value knn_value_canonical(knn_value value, knn_collation collation) {
  if (value.type == SQLITE_FLOAT && value.real >= -0x1p63 && value.real < 0x1p63 &&
      value.real == (double)(int64_t)value.real)
    return knn_integer_value((int64_t)value.real);
  if (value.type == SQLITE_TEXT && collation == KNN_RTRIM)
    while (value.size && value.bytes[value.size - 1] == ' ') value.size--;
  return value;
}

bool knn_value_equal(const knn_value *a, const knn_value *b, knn_collation collation) {
  knn_value x = knn_value_canonical(*a, collation);
  knn_value y = knn_value_canonical(*b, collation);
  if (x.type != y.type || x.size != y.size) return false;
  if (!knn_value_has_bytes(&x)) return x.type == SQLITE_NULL || x.integer == y.integer;
  if (x.type == SQLITE_TEXT && collation == KNN_NOCASE)
    return !sqlite3_strnicmp(x.bytes, y.bytes, (int)x.size);
  return !memcmp(x.bytes, y.bytes, x.size);
}

uint32_t knn_value_hash(const knn_value *value, knn_collation collation) {
  knn_value x = knn_value_canonical(*value, collation);
  if (!knn_value_has_bytes(&x)) return (uint32_t)knn_mix((uint64_t)x.integer);
  if (x.type == SQLITE_BLOB || collation != KNN_NOCASE) return (uint32_t)knn_hash(x.bytes, x.size);
  uint64_t hash = 0;
  for (size_t i = 0; i < x.size && x.bytes[i]; i++)
    hash = knn_mix(hash + ((uint8_t)x.bytes[i] | ('a' - 'A')));
  return (uint32_t)hash;
}

static void write_text_literal(const knn_value *value, char *text, int room) {
  size_t shown = knn_min(value->size, (size_t)room - sizeof "'...'");
  while (shown && shown < value->size && (value->bytes[shown] & 0xc0) == 0x80) shown--;
  sqlite3_snprintf(room, text, "'%.*s%s'", (int)shown, value->bytes,
                   shown < value->size ? "..." : "");
}

static void write_blob_literal(const knn_value *value, char *text, int room) {
  size_t shown = knn_min(value->size, 32);
  sqlite3_snprintf(room, text, "x'%*s%s'", (int)(2 * shown), "", shown < value->size ? "..." : "");
  for (size_t i = 0; i < 2 * shown; i++)
    text[2 + i] = "0123456789abcdef"[(uint8_t)value->bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
}

knn_literal knn_value_literal(const knn_value *value) {
  knn_literal literal = {"NULL"};
  int room = sizeof literal.text;
  if (value->type == SQLITE_INTEGER)
    sqlite3_snprintf(room, literal.text, "%lld", (sqlite3_int64)value->integer);
  if (value->type == SQLITE_FLOAT) sqlite3_snprintf(room, literal.text, "%!.15g", value->real);
  if (value->type == SQLITE_TEXT) write_text_literal(value, literal.text, room);
  if (value->type == SQLITE_BLOB) write_blob_literal(value, literal.text, room);
  return literal;
}
