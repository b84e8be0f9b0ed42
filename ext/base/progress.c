#include "base/progress.h"

#include <math.h>
#include <stdio.h>

#include "base/system.h"

#define REDRAW_SECONDS 0.2

static void print_bar(double share, double seconds, const char *label) {
  static const char full[] = "##############################";
  int width = (int)sizeof full - 1;
  fprintf(stderr, "\rknnjoin [%-*.*s] %3d%% %6.0f s %-5s", width, (int)(share * width), full,
          (int)(share * 100), seconds, label);
  fflush(stderr);
}

void knn_progress_start(knn_progress *progress) {
  *progress = (knn_progress){.shown = true, .started = knn_now()};
}

void knn_progress_expect(knn_progress *progress, uint64_t remaining) {
  progress->total = atomic_load(&progress->done) + remaining + progress->later;
}

void knn_progress_draw(knn_progress *progress, double now) {
  uint64_t done = atomic_load_explicit(&progress->done, memory_order_relaxed);
  if (!progress->shown || !done || !progress->total) return;
  if (now - progress->drawn < REDRAW_SECONDS) return;
  progress->drawn = now;
  double share = fmin((double)done / (double)progress->total, 0.99);
  print_bar(share, (now - progress->started) * (1 - share) / share, "left");
}

void knn_progress_finish(knn_progress *progress, bool complete) {
  if (!progress->shown) return;
  progress->shown = false;
  if (complete) print_bar(1, knn_now() - progress->started, "taken");
  if (complete || progress->drawn > 0) fputc('\n', stderr);
}
