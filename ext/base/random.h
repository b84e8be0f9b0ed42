/* Seeded random numbers (SplitMix64), the same on every platform. */
#ifndef KNN_BASE_RANDOM_H
#define KNN_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct knn_random {
  uint64_t state;
} knn_random;

/* Scrambles 64 bits, one to one. */
static inline uint64_t knn_mix(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

uint64_t knn_hash(const void *bytes, size_t size);

/* Different `purpose`s give unrelated streams from one seed. */
knn_random knn_random_start(uint64_t seed, const char *purpose);

uint64_t knn_random_below(knn_random *random, uint64_t limit);

double knn_random_gaussian(knn_random *random);

/* Fills `chosen` with `count` of the numbers below `limit`, ascending: one at random from each of
 * `count` equal stretches, so a table sorted by class is sampled evenly. count <= limit. */
void knn_random_sample(knn_random *random, size_t limit, size_t count, uint32_t *chosen);

#endif
