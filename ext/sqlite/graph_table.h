/* CREATE VIRTUAL TABLE g USING knn_graph(S, k=10, ...) */
#ifndef KNN_SQLITE_GRAPH_TABLE_H
#define KNN_SQLITE_GRAPH_TABLE_H

#include "sqlite/connection.h"

/* Returns a SQLite result code. */
int knn_graph_register(knn_connection *connection);

#endif
