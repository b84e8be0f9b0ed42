/* knn_search(point, k [, S [, options]]), and npsim_knn, which is the same under NPsim. */
#ifndef KNN_SQLITE_SEARCH_TABLE_H
#define KNN_SQLITE_SEARCH_TABLE_H

#include "sqlite/table.h"

extern const knn_table_function knn_search_function, knn_npsim_function;

#endif
