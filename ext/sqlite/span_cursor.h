/* The cursor of a table-valued function that has one row for each position in a source. */
#ifndef KNN_SQLITE_SPAN_CURSOR_H
#define KNN_SQLITE_SPAN_CURSOR_H

#include "base/sort.h"
#include "sqlite/table.h"

typedef struct knn_span_cursor {
  knn_cursor base;
  knn_span rest; /* the current row and those to come */
} knn_span_cursor;

#define KNN_SPAN_METHODS                                                                           \
  .xNext = knn_span_cursor_next, .xEof = knn_span_cursor_eof, .xRowid = knn_span_cursor_rowid

int knn_span_cursor_next(sqlite3_vtab_cursor *base);
int knn_span_cursor_eof(sqlite3_vtab_cursor *base);
int knn_span_cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid);

#endif
