#include "base/random.h"

#include <math.h>
#include <string.h>

#define GOLDEN_RATIO 0x9e3779b97f4a7c15
#define TWO_PI 6.283185307179586

uint64_t knn_hash(const void *bytes, size_t size) {
  const uint8_t *next = bytes;
  uint64_t hash = size * GOLDEN_RATIO;
  uint64_t word;
  for (; size >= sizeof word; next += sizeof word, size -= sizeof word) {
    memcpy(&word, next, sizeof word);
    hash = knn_mix(hash ^ word);
  }
  word = 0;
  if (size) memcpy(&word, next, size);
  return knn_mix(hash ^ word);
}

knn_random knn_random_start(uint64_t seed, const char *purpose) {
  return (knn_random){knn_mix(seed) ^ knn_hash(purpose, strlen(purpose))};
}

static uint64_t next_bits(knn_random *random) {
  random->state += GOLDEN_RATIO;
  return knn_mix(random->state);
}

uint64_t knn_random_below(knn_random *random, uint64_t limit) {
  return next_bits(random) % limit;
}

/* Within (0, 1], so that its logarithm is finite. */
static double next_uniform(knn_random *random) {
  return (double)((next_bits(random) >> 11) + 1) * 0x1p-53;
}

double knn_random_gaussian(knn_random *random) {
  double radius = sqrt(-2 * log(next_uniform(random)));
  return radius * cos(TWO_PI * next_uniform(random));
}

void knn_random_sample(knn_random *random, size_t limit, size_t count, uint32_t *chosen) {
  for (uint64_t i = 0; i < count; i++) {
    uint64_t first = i * limit / count;
    chosen[i] = (uint32_t)(first + knn_random_below(random, (i + 1) * limit / count - first));
  }
}
