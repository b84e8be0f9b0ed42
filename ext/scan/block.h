/* One worker's share of a scan: a block of held rows against a run of streamed ones. This is the
 * only loop around the kernels' tiles that feeds candidate lists. */
#ifndef KNN_SCAN_BLOCK_H
#define KNN_SCAN_BLOCK_H

#include "scan/scan.h"

/* The worker's own state, made at first use. NULL if that fails. */
knn_scan_worker *knn_block_worker(knn_scan *scan, int worker);

knn_refiner *knn_block_refiner(knn_scan_worker *worker);

/* Runs a meeting of at most knn_panels_best_rows() held rows. */
void knn_block_meet(knn_scan_worker *worker, const knn_meeting *meeting);

void knn_block_worker_free(knn_scan_worker *worker);

#endif
