#include "sqlite/json_vector.h"

#include <math.h>

#include "sqlite/words.h"

/* 17 are enough for a reader that rounds correctly, which not every SQLite does. */
#define MOST_DIGITS 20

bool knn_looks_like_json(const knn_value *value) {
  return value->type == SQLITE_TEXT && *knn_skip_space(value->bytes) == '[';
}

sqlite3_stmt *knn_json_elements(knn_job *job, const knn_value *array) {
  /* Naming temp keeps a database file's own table called json_each out of this. */
  if (!job->json_elements)
    job->json_elements = knn_job_prepare(
        job, "SELECT CASE WHEN type IN ('real', 'integer') THEN atom END FROM temp.json_each(?1)");
  if (!job->json_elements) return NULL;
  int code =
      sqlite3_bind_text(job->json_elements, 1, knn_skip_space(array->bytes), -1, SQLITE_TRANSIENT);
  return code == SQLITE_OK || knn_job_sql_failed(job, code) ? job->json_elements : NULL;
}

static bool reads_back(knn_job *job, knn_type type, const char *digits, double element) {
  knn_value number = knn_text_value(digits, strlen(digits));
  sqlite3_stmt *parsed = knn_json_elements(job, &number);
  uint8_t stored[sizeof(double)];
  bool same = knn_job_step(job, parsed) &&
              knn_element_store(type, stored, 0, sqlite3_column_double(parsed, 0)) &&
              knn_element(type, stored, 0) == element;
  sqlite3_reset(parsed);
  return same;
}

static void append_element(knn_job *job, sqlite3_str *json, knn_type type, double element) {
  /* Fewer digits than these gain nothing, since trailing zeros are dropped. */
  static const int fewest[KNN_TYPE_COUNT] = {
      [KNN_F32] = 6, [KNN_F64] = 15, [KNN_F16] = 3, [KNN_BF16] = 2};
  if (!fewest[type]) {
    sqlite3_str_appendf(json, "%d", (int)element);
    return;
  }
  char digits[MOST_DIGITS + sizeof "0.e+000"];
  for (int count = fewest[type]; count <= MOST_DIGITS; count++) {
    sqlite3_snprintf(sizeof digits, digits, "%!.*g", count, fabs(element));
    if (reads_back(job, type, digits, fabs(element))) break;
  }
  sqlite3_str_appendf(json, "%s%s", signbit(element) ? "-" : "", digits);
}

char *knn_json_write(knn_job *job, knn_shape shape, const void *vector) {
  sqlite3_str *json = sqlite3_str_new(job->connection->db);
  sqlite3_str_appendall(json, "[");
  for (size_t i = 0; i < shape.dimensions && knn_ok(&job->ctx); i++) {
    if (i) sqlite3_str_appendall(json, ",");
    append_element(job, json, shape.type, knn_element(shape.type, vector, i));
  }
  sqlite3_str_appendall(json, "]");
  return knn_job_allocated(job, sqlite3_str_finish(json));
}
