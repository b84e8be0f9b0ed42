/* The Euclidean sift first tests four held rows at once, with the best score and the most lenient
 * terms among them. That passes few pairs only if the four are alike. */
#ifndef KNN_SCAN_QUARTETS_H
#define KNN_SCAN_QUARTETS_H

#include "scan/lists.h"
#include "scan/panels.h"

/* Scratch, and the result. */
typedef struct knn_quartets {
  uint32_t order[KNN_MOST_HELD];
  uint64_t items[KNN_MOST_HELD];
  float traits[KNN_MOST_HELD][3];
} knn_quartets;

/* The same rows, ordered so that each quartet of a panel is alike. `lists` gives their reaches, or
 * is NULL if they have none. */
knn_span knn_quartets_arrange(knn_context *ctx, int worker, knn_quartets *quartets,
                              const knn_codes *codes, const knn_lists *lists, knn_span rows);

#endif
