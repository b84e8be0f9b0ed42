/* A first reach for every row, from a few likely neighbours in its nearest cell. A scan that starts
 * from no reach at all spends most of its list work on candidates that it later drops. */
#ifndef KNN_STRATEGY_SEEDING_H
#define KNN_STRATEGY_SEEDING_H

#include "strategy/cells.h"

/* Restricts the lists of the scan's window. The rows that justify a row's reach are members of its
 * home cell if `at_home`, which needs the window to be all the cells' members; and otherwise of the
 * first cell on its routes. The caller must let it meet them. */
bool knn_seed(knn_scan *scan, knn_cells *cells, bool at_home);

#endif
