#include "sqlite/span_cursor.h"

int knn_span_cursor_next(sqlite3_vtab_cursor *base) {
  knn_span_cursor *cursor = (knn_span_cursor *)base;
  cursor->rest = knn_span_part(cursor->rest, 1, cursor->rest.count - 1);
  return SQLITE_OK;
}

int knn_span_cursor_eof(sqlite3_vtab_cursor *base) {
  return !((knn_span_cursor *)base)->rest.count;
}

int knn_span_cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
  *rowid = knn_span_row(((knn_span_cursor *)base)->rest, 0);
  return SQLITE_OK;
}
