#include "npsim/keys.h"

#include "base/memory.h"

#define WIDEST_DIGIT 11
#define KEYS_PER_POLL ((size_t)1 << 18)

/* One stable pass, on the `width` bits from bit `shift`. */
static bool sort_by_digit(knn_context *ctx, int worker, const uint64_t *from, uint64_t *to,
                          size_t count, int shift, int width) {
  uint32_t places[1 << WIDEST_DIGIT];
  uint64_t mask = ((uint64_t)1 << width) - 1;
  memset(places, 0, sizeof *places << width);
  for (size_t start = 0; start < count; start += KEYS_PER_POLL) {
    if (start && !knn_poll(ctx, worker)) return false;
    for (size_t i = start; i < knn_min(count, start + KEYS_PER_POLL); i++)
      places[from[i] >> shift & mask]++;
  }
  uint32_t before = 0;
  for (size_t digit = 0; digit <= mask; digit++) {
    uint32_t with_digit = places[digit];
    places[digit] = before;
    before += with_digit;
  }
  for (size_t start = 0; start < count; start += KEYS_PER_POLL) {
    if (!knn_poll(ctx, worker)) return false;
    for (size_t i = start; i < knn_min(count, start + KEYS_PER_POLL); i++)
      to[places[from[i] >> shift & mask]++] = from[i];
  }
  return true;
}

uint64_t *knn_keys_sort(knn_context *ctx, int worker, uint64_t *keys, uint64_t *spare,
                        size_t count) {
  /* Only the bits that vary need sorting: about half of them, for values that were floats. */
  uint64_t varying = 0;
  for (size_t i = 0; i < count; i++) varying |= keys[i] ^ keys[0];
  if (!varying) return keys;
  int low = __builtin_ctzll(varying);
  size_t bits = (size_t)(64 - __builtin_clzll(varying) - low);
  size_t passes = knn_max(1, knn_divide_up(bits, count < 512 ? 6 : WIDEST_DIGIT));
  int width = (int)knn_divide_up(bits, passes);
  for (int shift = low; shift < low + (int)bits; shift += width) {
    if (!sort_by_digit(ctx, worker, keys, spare, count, shift, width)) return NULL;
    uint64_t *sorted = spare;
    spare = keys;
    keys = sorted;
  }
  return keys;
}

uint64_t *knn_keys_sort_values(knn_context *ctx, int worker, double *values, void *spare,
                               size_t count) {
  for (size_t i = 0; i < count; i++) {
    uint64_t bits;
    memcpy(&bits, &values[i], sizeof bits);
    uint64_t negative = -(bits >> 63);
    bits = KNN_KEY_ZERO + (((bits & ~KNN_KEY_ZERO) ^ negative) - negative);
    memcpy(&values[i], &bits, sizeof bits);
  }
  return knn_keys_sort(ctx, worker, (void *)values, spare, count);
}
