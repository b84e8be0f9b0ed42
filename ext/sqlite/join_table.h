/* knn_join(R, S, k [, strategy] [, options]) */
#ifndef KNN_SQLITE_JOIN_TABLE_H
#define KNN_SQLITE_JOIN_TABLE_H

#include "sqlite/table.h"

extern const knn_table_function knn_join_function;

#endif
