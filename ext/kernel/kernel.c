#include "kernel/kernel.h"

#include <pthread.h>

/* Below this a job ends in milliseconds anyway, and AMX is not worth its effect on the host. */
#define MULTIPLIES_WORTH_AMX 2e9

static knn_kernel kernels[KNN_KERNEL_COUNT];
static bool runs[KNN_KERNEL_COUNT];

static void find_kernels(void) {
  runs[KNN_KERNEL_PORTABLE] = knn_kernel_portable(&kernels[KNN_KERNEL_PORTABLE]);
  runs[KNN_KERNEL_AVX2] = knn_kernel_avx2(&kernels[KNN_KERNEL_AVX2]);
  runs[KNN_KERNEL_AVX512] = knn_kernel_avx512(&kernels[KNN_KERNEL_AVX512]);
  runs[KNN_KERNEL_AMX] = knn_kernel_amx(&kernels[KNN_KERNEL_AMX]);
  runs[KNN_KERNEL_NEON] = knn_kernel_neon(&kernels[KNN_KERNEL_NEON]);
}

bool knn_kernel_runs(knn_kernel_id id) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_kernels);
  return id == KNN_KERNEL_BEST || runs[id];
}

/* The last product cancels the first, unless it reaches the sum unrounded. */
bool knn_kernels_fuse(void) {
  enum { LAST = 16, COUNT = 32 };
  static const double x[COUNT] = {1, [LAST] = 1 + 0x1p-30};
  static const double y[COUNT] = {-1 - 0x1p-29, [LAST] = 1 + 0x1p-30};
  for (knn_kernel_id id = 0; id < KNN_KERNEL_COUNT; id++)
    if (knn_kernel_runs(id) &&
        kernels[id].sums(KNN_DOT, (knn_shape){KNN_F64, COUNT}, x, y).main != 0)
      return true;
  return false;
}

static bool usable(knn_kernel_id id) {
  return knn_kernel_runs(id) && (id != KNN_KERNEL_AMX || knn_amx_permitted());
}

const knn_kernel *knn_kernel_pick(knn_context *ctx, knn_kernel_id id, double multiplies) {
  if (id == KNN_KERNEL_BEST) {
    do id--;
    while ((id == KNN_KERNEL_AMX && multiplies < MULTIPLIES_WORTH_AMX) || !usable(id));
  } else if (!usable(id)) {
    knn_fail(ctx, KNN_INVALID, "kernel %s cannot run on this CPU or in this process",
             knn_kernel_names[id]);
    return NULL;
  }
  return &kernels[id];
}
