/* The bar that `progress=1` draws on standard error. Work is counted in any unit. */
#ifndef KNN_BASE_PROGRESS_H
#define KNN_BASE_PROGRESS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct knn_progress {
  bool shown;
  uint64_t total;
  uint64_t later; /* work in passes yet to start, which each estimate leaves out */
  _Atomic uint64_t done;
  double started, drawn;
} knn_progress;

void knn_progress_start(knn_progress *progress);

/* Says how much work remains from now on, replacing any earlier estimate. */
void knn_progress_expect(knn_progress *progress, uint64_t remaining);

static inline void knn_progress_advance(knn_progress *progress, uint64_t work) {
  atomic_fetch_add_explicit(&progress->done, work, memory_order_relaxed);
}

void knn_progress_draw(knn_progress *progress, double now);

/* Ends the bar's line, full if the job is `complete`. Does nothing if no bar is shown. */
void knn_progress_finish(knn_progress *progress, bool complete);

#endif
