// Seeded vectors. Cluster centres and bases do not depend on the seed, so R and S share them.
#include "kit.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

// test/README.md describes these.
static const char *const kind_names[] = {
    "uniform", "gaussian", "low_rank", "clusters", "duplicates", "spike", "norms",
    "huge",    "denormal", "offset",   "ties",     "sparse",     NULL};
enum {
  UNIFORM,
  GAUSSIAN,
  LOW_RANK,
  CLUSTERS,
  DUPLICATES,
  SPIKE,
  NORMS,
  HUGE_VALUES,
  DENORMAL,
  OFFSET,
  TIES,
  SPARSE
};
enum { RANK = 12 };

static uint64_t hash(uint64_t a, uint64_t b) {
  uint64_t x = (a + 1) * 0x9e3779b97f4a7c15U + b * 0xd1342543de82ef95U;
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93U;
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93U;
  return x ^ x >> 32;
}

// In [-1, 1).
static double uniform(uint64_t a, uint64_t b) {
  return (double)(hash(a, b) >> 11) * 0x1p-52 - 1;
}

static double element(int kind, kit_type type, uint64_t row, uint64_t i) {
  double x = uniform(row, i);
  switch (kind) {
  case GAUSSIAN: return sqrt(-2 * log((1 - x) / 2)) * cos(M_PI * uniform(~row, i));
  case LOW_RANK:
    x *= 0.02;
    for (int r = 0; r < RANK; r++) x += uniform(~row, r) * uniform(r, i) * 3 / (r + 3);
    return x;
  case CLUSTERS: return 1000 * uniform(row % 5, i) + x / 100;
  case DUPLICATES: return uniform(row % 7, i);
  case SPIKE: return i == 0 && row % 3 == 0 ? 3e4 * (double)(1 + row % 2) : x;
  case NORMS: return x * pow(10, uniform(~row, 0) * (type == KIT_F16 ? 4 : 15));
  case HUGE_VALUES: return x * (row % 4 ? 0.99e18 : 1);
  case DENORMAL: return x * (type == KIT_F16 ? 1e-6 : type == KIT_BF16 ? 1e-38 : 1e-41);
  case OFFSET: return x + (type == KIT_F16 || type == KIT_BF16 ? 50 : 1e5);
  case TIES: return rint(1.4 * x);
  case SPARSE: return hash(~row, i) % 8 ? 0 : x;
  default: return x;
  }
}

static double within_range(double x, kit_type type) {
  if (type == KIT_F16) return fmin(fmax(x, -65504), 65504);
  if (type == KIT_I8) return fmin(fmax(128 * x, -128), 127);
  if (type == KIT_U8) return fmin(fmax(128 * x + 128, 0), 255);
  return x;
}

// kit_vector(kind, seed, row, dimensions, type): the same BLOB for the same arguments.
void kit_vector(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  int kind = kit_choose(call, argv[0], kind_names);
  int type = kit_choose(call, argv[4], kit_type_names);
  if (kind < 0 || type < 0) return;
  uint64_t row = hash(sqlite3_value_int64(argv[1]), sqlite3_value_int64(argv[2]));
  size_t dimensions = sqlite3_value_int(argv[3]);
  double *values = kit_allocate(dimensions, sizeof *values);
  for (size_t i = 0; i < dimensions; i++)
    values[i] = within_range(element(kind, type, row, i), type);
  kit_result_vector(call, type, values, dimensions);
  free(values);
}
