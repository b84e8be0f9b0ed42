/* A parallel loop. Its threads live only as long as the call, so none outlives a connection and
 * a forked child misses none. */
#ifndef KNN_BASE_PARALLEL_H
#define KNN_BASE_PARALLEL_H

#include "base/context.h"

#define KNN_MAX_THREADS 1024

/* `worker` is below ctx->threads, and is 0 on the calling thread. A task that can take more than
 * a few milliseconds calls knn_poll() itself. Stacks are small: keep scratch on the heap. */
typedef void knn_task(void *job, size_t item, int worker);

/* Runs `task` on items 0 to count - 1, handed out in order, until all are done or one fails.
 * `nanoseconds` is a rough guess at the whole loop's time on one thread: short loops start no
 * threads. If a thread cannot start, the others do its share. Returns knn_ok(). */
bool knn_parallel(knn_context *ctx, size_t count, double nanoseconds, knn_task *task, void *job);

/* A lock for a few instructions' work. Zero is unlocked. */
typedef _Atomic uint32_t knn_lock;

void knn_lock_wait(knn_lock *lock);

static inline void knn_lock_take(knn_lock *lock) {
  while (atomic_exchange_explicit(lock, 1, memory_order_acquire)) knn_lock_wait(lock);
}

static inline void knn_lock_release(knn_lock *lock) {
  atomic_store_explicit(lock, 0, memory_order_release);
}

#endif
