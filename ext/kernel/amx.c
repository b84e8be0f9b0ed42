/* The kernel for Intel's AMX on Linux: tile registers multiply, and AVX-512 does the rest. */
#include "kernel/kernel.h"

#if defined(__x86_64__) && defined(__linux__)
#include <cpuid.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#define AMX_TARGET __attribute__((target("amx-tile,amx-int8")))
#define CPUID_AMX_TILE_AND_INT8 (3U << 24)
#define REQUEST_PERMISSION 0x1023 /* ARCH_REQ_XCOMP_PERM */
#define TILE_DATA 18              /* XFEATURE_XTILEDATA */
#define REGISTER_ROWS ((size_t)16)

static AMX_TARGET void configure_registers(void) {
  static const struct {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
  } layout = {.palette = 1,
              .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
              .rows = {16, 16, 16, 16, 16, 16, 16, 16}};
  _tile_loadconfig(&layout);
}

static AMX_TARGET void release_registers(void) {
  _tile_release();
}

/* Registers 0 to 3 sum two by two blocks, 4 and 5 hold streamed rows, and 6 and 7 two strips. */
static AMX_TARGET void score_with_tiles(knn_tile *tile, const uint8_t *panel) {
  size_t stride = tile->stride;
  size_t strip = knn_strip_bytes(stride, 4);
  for (size_t column = 0; column < tile->columns; column += 2 * REGISTER_ROWS) {
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
    for (size_t byte = 0; byte < stride; byte += KNN_LINE) {
      _tile_loadd(4, tile->codes + byte, stride);
      _tile_loadd(6, panel + byte * REGISTER_ROWS, KNN_LINE);
      _tile_dpbssd(0, 4, 6);
      _tile_loadd(7, panel + strip + byte * REGISTER_ROWS, KNN_LINE);
      _tile_dpbssd(1, 4, 7);
      _tile_loadd(5, tile->codes + REGISTER_ROWS * stride + byte, stride);
      _tile_dpbssd(2, 5, 6);
      _tile_dpbssd(3, 5, 7);
    }
    _tile_stored(0, &tile->scores[0][column], sizeof tile->scores[0]);
    _tile_stored(1, &tile->scores[0][column + REGISTER_ROWS], sizeof tile->scores[0]);
    _tile_stored(2, &tile->scores[REGISTER_ROWS][column], sizeof tile->scores[0]);
    _tile_stored(3, &tile->scores[REGISTER_ROWS][column + REGISTER_ROWS], sizeof tile->scores[0]);
    panel += 2 * strip;
  }
}

bool knn_amx_permitted(void) {
  return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}

bool knn_kernel_amx(knn_kernel *kernel) {
  unsigned unused;
  unsigned features = 0;
  if (!knn_kernel_avx512(kernel)) return false;
  __get_cpuid_count(7, 0, &unused, &unused, &unused, &features);
  kernel->id = KNN_KERNEL_AMX;
  kernel->held_bias = 0;
  kernel->pace = 0.0008;
  kernel->enter = configure_registers;
  kernel->leave = release_registers;
  kernel->score[KNN_FORM_EUCLIDEAN] = kernel->score[KNN_FORM_INNER] = score_with_tiles;
  return (features & CPUID_AMX_TILE_AND_INT8) == CPUID_AMX_TILE_AND_INT8;
}

#else
bool knn_amx_permitted(void) {
  return false;
}

bool knn_kernel_amx(knn_kernel *kernel) {
  (void)kernel;
  return false;
}
#endif
