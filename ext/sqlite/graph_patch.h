/* Incremental refresh. A stored list stands unless it names a row that is gone or a fresh row comes
 * within its reach; only the other rows are joined again. */
#ifndef KNN_SQLITE_GRAPH_PATCH_H
#define KNN_SQLITE_GRAPH_PATCH_H

#include "sqlite/graph_draft.h"

/* Gives a compared draft all its lists and marks, and sets `patched`. Leaves it without lists
 * where only a whole join will do, or where that is cheaper. */
bool knn_patch_lists(knn_draft *draft, knn_graph *graph);

#endif
