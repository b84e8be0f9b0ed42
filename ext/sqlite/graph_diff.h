/* How a source differs from what was stored, told from the data alone. So it does not matter which
 * statements changed it, or whether any trigger saw them. */
#ifndef KNN_SQLITE_GRAPH_DIFF_H
#define KNN_SQLITE_GRAPH_DIFF_H

#include "sqlite/graph_draft.h"

/* Sets the fingerprints of a draft whose rows have been loaded. */
bool knn_diff_fingerprint(knn_draft *draft);

/* Compares them with the roster: marks the kept rows, and sets `fresh`, `gone` and `unchanged`. */
bool knn_diff_compare(knn_draft *draft, knn_graph *graph);

#endif
