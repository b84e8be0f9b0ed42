/* What every step of one job shares: its first error, its limits, and the way to its host.
 *
 * Functions that take a context return false or NULL after recording why. Only the thread that
 * the host called us on (worker 0) may reach the host, so only it may use spools. */
#ifndef KNN_BASE_CONTEXT_H
#define KNN_BASE_CONTEXT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/progress.h"

/* On Windows, plain `printf` would mean Microsoft's formats, not those of MinGW's own vsnprintf. */
#if defined(_WIN32) && !defined(__clang__)
#define KNN_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define KNN_PRINTF(text, first) __attribute__((format(printf, text, first)))
#endif

typedef enum knn_status {
  KNN_OK,
  KNN_INVALID,   /* bad input; the message names the cause */
  KNN_NO_MEMORY, /* an allocation failed */
  KNN_HOST_ERROR /* a call to the host failed or was interrupted; the host knows why */
} knn_status;

/* Each call returns false (or NULL) on failure, after the host has noted its own error. */
typedef struct knn_host {
  bool (*keep_going)(void *host);
  void *(*temp_open)(void *host); /* the file vanishes when closed, or when the process dies */
  bool (*temp_write)(void *host, void *file, uint64_t offset, const void *bytes, size_t size);
  bool (*temp_read)(void *host, void *file, uint64_t offset, void *bytes, size_t size);
  void (*temp_close)(void *host, void *file);
} knn_host;

typedef struct knn_context {
  const knn_host *calls;
  void *host;
  int threads;
  uint64_t memory;   /* the budget, in bytes */
  uint64_t spooled;  /* the part of it that spools now hold */
  uint64_t reserved; /* the part that running plans may use */
  double next_poll;
  knn_progress progress;
  _Atomic knn_status status;
  char message[512];
} knn_context;

void knn_context_init(knn_context *ctx, const knn_host *calls, void *host, int threads,
                      uint64_t memory);

/* Records an error unless one is already set. Safe on any thread. Returns false. */
bool knn_fail(knn_context *ctx, knn_status status, const char *format, ...) KNN_PRINTF(3, 4);

static inline bool knn_ok(const knn_context *ctx) {
  return atomic_load_explicit(&ctx->status, memory_order_relaxed) == KNN_OK;
}

/* Whether to carry on. Worker 0 also asks the host and redraws the progress bar, now and then.
 * It costs a clock reading, so call it about every 10 microseconds to 10 milliseconds of work. */
bool knn_poll(knn_context *ctx, int worker);

#endif
