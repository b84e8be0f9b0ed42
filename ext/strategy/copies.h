/* Among identical rows of S, ties go by position, so only the first k + 1 can be anyone's
 * neighbour. No bound can tell copies apart, so a strategy leaves the rest out beforehand. */
#ifndef KNN_STRATEGY_COPIES_H
#define KNN_STRATEGY_COPIES_H

#include "scan/scan.h"

/* Sets `useful` to the rows of S that are worth meeting, ascending. It has no `order` if that is
 * all of them, or so nearly all that a self-join is better off with its symmetry. Otherwise the
 * caller frees the `order`. */
bool knn_useful_rows(const knn_scan *scan, knn_span *useful);

#endif
