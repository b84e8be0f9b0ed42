#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

#include "base/memory.h"

#define NANOSECONDS_WORTH_A_THREAD 100e3
#define WAIT_NANOSECONDS 5000000
#define STACK_SIZE ((size_t)1 << 20)

/* Longer than any lock is held, since yielding can cost a whole time slice. */
#define SPINS 200000

typedef struct loop {
  knn_context *ctx;
  knn_task *task;
  void *job;
  size_t count;
  _Atomic size_t next_item;
  _Atomic int next_worker;
  pthread_mutex_t mutex;
  pthread_cond_t finished_one;
  size_t finished;
} loop;

static void take_items(loop *run, int worker) {
  size_t item;
  while ((item = atomic_fetch_add(&run->next_item, 1)) < run->count && knn_poll(run->ctx, worker))
    run->task(run->job, item, worker);
}

static void *worker_main(void *argument) {
  loop *run = argument;
  take_items(run, atomic_fetch_add(&run->next_worker, 1));
  pthread_mutex_lock(&run->mutex);
  run->finished++;
  pthread_cond_signal(&run->finished_one);
  pthread_mutex_unlock(&run->mutex);
  return NULL;
}

static size_t start_workers(loop *run, pthread_t *threads, size_t wanted) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return 0;
  pthread_attr_setstacksize(&attributes, STACK_SIZE);
#ifndef _WIN32
  /* The host's signals are for the host's threads. */
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
#endif
  size_t started = 0;
  while (started < wanted && pthread_create(&threads[started], &attributes, worker_main, run) == 0)
    started++;
#ifndef _WIN32
  pthread_sigmask(SIG_SETMASK, &before, NULL);
#endif
  pthread_attr_destroy(&attributes);
  return started;
}

/* Only this thread can notice an interrupt, so it keeps polling while it waits. */
static void await_workers(loop *run, size_t started) {
  for (bool all_finished = false; !all_finished; knn_poll(run->ctx, 0)) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += WAIT_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_mutex_lock(&run->mutex);
    if (run->finished < started) pthread_cond_timedwait(&run->finished_one, &run->mutex, &until);
    all_finished = run->finished == started;
    pthread_mutex_unlock(&run->mutex);
  }
}

bool knn_parallel(knn_context *ctx, size_t count, double nanoseconds, knn_task *task, void *job) {
  loop run = {.ctx = ctx,
              .task = task,
              .job = job,
              .count = count,
              .next_worker = 1,
              .mutex = PTHREAD_MUTEX_INITIALIZER,
              .finished_one = PTHREAD_COND_INITIALIZER};
  size_t workers = knn_min(knn_min((size_t)ctx->threads, KNN_MAX_THREADS), count);
  double worthwhile = nanoseconds / NANOSECONDS_WORTH_A_THREAD;
  if (worthwhile < (double)workers) workers = (size_t)worthwhile;
  pthread_t threads[KNN_MAX_THREADS];
  size_t started = workers > 1 ? start_workers(&run, threads, workers - 1) : 0;
  take_items(&run, 0);
  if (started) await_workers(&run, started);
  for (size_t i = 0; i < started; i++) pthread_join(threads[i], NULL);
  pthread_cond_destroy(&run.finished_one);
  pthread_mutex_destroy(&run.mutex);
  return knn_ok(ctx);
}

void knn_lock_wait(knn_lock *lock) {
  for (unsigned spins = 0; atomic_load_explicit(lock, memory_order_relaxed); spins++)
    if (spins >= SPINS) sched_yield();
}
