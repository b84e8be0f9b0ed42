/* A model of the AMX instructions that ext/kernel/amx.c uses, forced in ahead of that file. No
 * emulator runs AMX, so this is how its tile layout gets tested on a CPU with only AVX-512 VNNI. */
#ifndef AMX_MODEL_H
#define AMX_MODEL_H

#include <assert.h>
#include <cpuid.h>
#include <immintrin.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

static _Thread_local struct {
  uint8_t configuration[64];
  union {
    int8_t bytes[16][64];
    int32_t sums[16][16];
  } tiles[8];
} model;

/* The real instructions fault unless this thread has configured the register. */
static inline void model_check(int tile) {
  assert(model.configuration[0] == 1);
  assert(model.configuration[16 + 2 * tile] == 64 && model.configuration[48 + tile] == 16);
}

static inline void model_load(int tile, const void *base, size_t stride) {
  model_check(tile);
  for (size_t row = 0; row < 16; row++)
    memcpy(model.tiles[tile].bytes[row], (const char *)base + row * stride, 64);
}

static inline void model_store(int tile, void *base, size_t stride) {
  model_check(tile);
  for (size_t row = 0; row < 16; row++)
    memcpy((char *)base + row * stride, model.tiles[tile].bytes[row], 64);
}

static inline void model_multiply(int sums, int a, int b) {
  model_check(sums);
  for (int m = 0; m < 16; m++)
    for (int k = 0; k < 16; k++)
      for (int n = 0; n < 16; n++)
        for (int i = 0; i < 4; i++)
          model.tiles[sums].sums[m][n] +=
              model.tiles[a].bytes[m][4 * k + i] * model.tiles[b].bytes[k][4 * n + i];
}

#undef _tile_zero
#undef _tile_loadd
#undef _tile_stored
#undef _tile_dpbssd
#define _tile_loadconfig(layout) memcpy(model.configuration, layout, 64)
#define _tile_release() memset(&model, 0, sizeof model)
#define _tile_zero(tile) memset(&model.tiles[tile], 0, sizeof model.tiles[0])
#define _tile_loadd model_load
#define _tile_stored model_store
#define _tile_dpbssd model_multiply
#define __get_cpuid_count(leaf, subleaf, a, b, c, d) ((void)(a), *(d) = ~0U)
#define syscall(...) 0

#endif
