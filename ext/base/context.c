#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/system.h"

#define POLL_SECONDS 0.002

void knn_context_init(knn_context *ctx, const knn_host *calls, void *host, int threads,
                      uint64_t memory) {
  *ctx = (knn_context){.calls = calls, .host = host, .threads = threads, .memory = memory};
}

bool knn_fail(knn_context *ctx, knn_status status, const char *format, ...) {
  knn_status none = KNN_OK;
  if (!atomic_compare_exchange_strong(&ctx->status, &none, status)) return false;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(ctx->message, sizeof ctx->message, format, arguments);
  va_end(arguments);
  return false;
}

bool knn_poll(knn_context *ctx, int worker) {
  if (worker != 0 || !knn_ok(ctx)) return knn_ok(ctx);
  double now = knn_now();
  if (now < ctx->next_poll) return true;
  ctx->next_poll = now + POLL_SECONDS;
  knn_progress_draw(&ctx->progress, now);
  return ctx->calls->keep_going(ctx->host) || knn_fail(ctx, KNN_HOST_ERROR, "interrupted");
}
