/* Ids in the order of ORDER BY. SQLite sorts them, so it holds for any types and any encoding. */
#ifndef KNN_SQLITE_ID_ORDER_H
#define KNN_SQLITE_ID_ORDER_H

#include "sqlite/ids.h"

/* Appends the positions of `ids` to `order`, as integers, from the least id to the greatest. */
bool knn_ids_sort(knn_job *job, knn_ids *ids, knn_ids *order);

/* Registers the function through which the sort sees them. Returns a SQLite result code. */
int knn_id_order_register(sqlite3 *db);

#endif
