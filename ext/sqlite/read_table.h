/* knn_read(path [, options]): the rows of a vector file, read as they are asked for. */
#ifndef KNN_SQLITE_READ_TABLE_H
#define KNN_SQLITE_READ_TABLE_H

#include "sqlite/table.h"

extern const knn_table_function knn_read_function;

#endif
