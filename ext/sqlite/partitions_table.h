/* knn_partitions(S, strategy [, options]) */
#ifndef KNN_SQLITE_PARTITIONS_TABLE_H
#define KNN_SQLITE_PARTITIONS_TABLE_H

#include "sqlite/table.h"

extern const knn_table_function knn_partitions_function;

#endif
