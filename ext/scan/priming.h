/* A first reach for held rows, from bounds alone. An empty list takes every row that it meets, and
 * adding them one by one costs far more than scoring a few hundred rows twice. */
#ifndef KNN_SCAN_PRIMING_H
#define KNN_SCAN_PRIMING_H

#include "scan/panels.h"
#include "scan/scan.h"

#define KNN_PRIMING_CLASSES (2 * KNN_TILE_ROWS)
#define KNN_PRIMING_ROWS ((size_t)512)

/* Streamed rows are dealt into classes, and each held row keeps its lowest upper bound in each. */
typedef struct knn_primer {
  float uppers[KNN_PRIMING_CLASSES][KNN_PANEL_ROWS];
} knn_primer;

/* The priming that should come before these rows meet, if the groups allow every pair. It has no
 * rows if none would pay. */
knn_meeting knn_priming_for(const knn_scan *scan, knn_span held, knn_span streamed);

/* Runs one panel of a priming or gauging whose held rows are in `panels`. */
void knn_prime(knn_scan *scan, knn_primer *primer, const knn_meeting *priming, size_t panel,
               const knn_panels *panels, knn_tile *tile, knn_gathered *gathered);

#endif
