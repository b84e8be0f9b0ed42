/* SQL values outside SQLite, compared and hashed by its rules. */
#ifndef KNN_SQLITE_VALUE_H
#define KNN_SQLITE_VALUE_H

#include "sqlite/job.h"

/* Does not own its bytes. Text is UTF-8, and need not end with a zero. */
typedef struct knn_value {
  int type;    /* SQLITE_INTEGER and so on */
  size_t size; /* of text or a BLOB */
  union {
    int64_t integer;
    double real;
    const char *bytes;
  };
} knn_value;

typedef enum knn_collation {
  KNN_BINARY,
  KNN_NOCASE,
  KNN_RTRIM,
  KNN_OTHER_COLLATION /* one that the application defined */
} knn_collation;

static inline knn_value knn_integer_value(int64_t integer) {
  return (knn_value){.type = SQLITE_INTEGER, .integer = integer};
}

static inline knn_value knn_text_value(const char *text, size_t size) {
  return (knn_value){.type = SQLITE_TEXT, .size = size, .bytes = text};
}

static inline bool knn_value_has_bytes(const knn_value *value) {
  return value->type == SQLITE_TEXT || value->type == SQLITE_BLOB;
}

/* Valid as long as `from` is, and its text does end with a zero. A NULL pointer is SQL's NULL. */
bool knn_value_read(knn_job *job, sqlite3_value *from, knn_value *value);

void knn_value_result(const knn_value *value, sqlite3_context *call);

/* Its bytes must last until the statement is reset. False if `statement` is NULL. */
bool knn_value_bind(knn_job *job, sqlite3_stmt *statement, int parameter, const knn_value *value);

/* Turns text that looks like a number into that number, as numeric affinity does. */
bool knn_value_to_number(knn_job *job, knn_value *value);

knn_collation knn_collation_named(const char *name);

/* One form for values that are equal, letter case aside. */
knn_value knn_value_canonical(knn_value value, knn_collation collation);

/* SQL's IS, with no affinity, under a built-in collation. */
bool knn_value_equal(const knn_value *a, const knn_value *b, knn_collation collation);

/* Equal values have equal hashes. */
uint32_t knn_value_hash(const knn_value *value, knn_collation collation);

/* The value as a literal for a message, cut short if it is long. */
typedef struct knn_literal {
  char text[112];
} knn_literal;

knn_literal knn_value_literal(const knn_value *value);

#endif
