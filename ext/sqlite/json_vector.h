/* Vectors as JSON arrays. SQLite does the parsing and the printing of numbers. */
#ifndef KNN_SQLITE_JSON_VECTOR_H
#define KNN_SQLITE_JSON_VECTOR_H

#include "sqlite/value.h"

/* Whether text starts as a JSON array does. It ends with a zero. */
bool knn_looks_like_json(const knn_value *value);

/* Steps through an array's elements, whose values are column 0 of the statement; anything but a
 * number is NULL there. Reset it afterwards. Stepping fails with SQLITE_ERROR on malformed JSON. */
sqlite3_stmt *knn_json_elements(knn_job *job, const knn_value *array);

/* The array with the fewest digits that reads back to a checked vector; from sqlite3_malloc(). */
char *knn_json_write(knn_job *job, knn_shape shape, const void *vector);

#endif
