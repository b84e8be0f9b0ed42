/* The scalar functions: knn_vector, knn_json, knn_distance, knn_stats and knn_version. */
#ifndef KNN_SQLITE_FUNCTIONS_H
#define KNN_SQLITE_FUNCTIONS_H

#include "sqlite/connection.h"

/* Returns a SQLite result code. */
int knn_functions_register(knn_connection *connection);

#endif
