/* The methods that read a knn_graph. */
#ifndef KNN_SQLITE_GRAPH_CURSOR_H
#define KNN_SQLITE_GRAPH_CURSOR_H

#include "sqlite/api.h"

int knn_graph_plan(sqlite3_vtab *vtab, sqlite3_index_info *plan);
int knn_graph_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **opened);
int knn_graph_close(sqlite3_vtab_cursor *base);
int knn_graph_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count,
                     sqlite3_value **values);
int knn_graph_next(sqlite3_vtab_cursor *base);
int knn_graph_eof(sqlite3_vtab_cursor *base);
int knn_graph_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column);
int knn_graph_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid);

#endif
