/* knn_clusters(S, radius [, options]) */
#ifndef KNN_SQLITE_CLUSTERS_TABLE_H
#define KNN_SQLITE_CLUSTERS_TABLE_H

#include "sqlite/table.h"

extern const knn_table_function knn_clusters_function;

#endif
