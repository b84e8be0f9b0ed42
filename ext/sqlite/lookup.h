/* `id = ?` in a virtual table's plan. */
#ifndef KNN_SQLITE_LOOKUP_H
#define KNN_SQLITE_LOOKUP_H

#include "sqlite/table.h"
#include "sqlite/value.h"

/* Claims a usable `column = ?` under a built-in collation, if there is one, as the xFilter value
 * that follows the arguments. SQLite still checks each row, as knn_id_matches() needs. A plan
 * can have one look-up. */
bool knn_lookup_plan(sqlite3_index_info *plan, int column);

/* Which column a plan looks up, or -1. */
int knn_lookup_column(int plan);

knn_collation knn_lookup_collation(int plan);

#endif
