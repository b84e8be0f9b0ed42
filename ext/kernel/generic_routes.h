/* Part of generic.h: a row's estimated distances to many centres or boxes. */
#include <math.h>

#define BUCKETS ((size_t)256)
#define HALVINGS 40

static KERNEL_TARGET void weigh(const knn_tile *tile, const float *weights, const float *offsets,
                                size_t stride, float *keys) {
  for (size_t i = 0; i < KNN_TILE_ROWS; i++) {
    floats scale = splat(tile->terms[i].scale);
    UNROLLED for (size_t j = 0; j < KNN_PANEL_ROWS; j += FLOAT_LANES) {
      floats score = __builtin_convertvector(*(const loose_ints *)&tile->scores[i][j], floats);
      *(loose_floats *)(keys + i * stride + j) = fused(score * *(const loose_floats *)(weights + j),
                                                       scale, *(const loose_floats *)(offsets + j));
    }
  }
}

KERNEL_INLINE uint64_t panel_within(const float *keys, float limit) {
  uint64_t within = 0;
  UNROLLED for (size_t j = 0; j < KNN_PANEL_ROWS; j += FLOAT_LANES) {
    within |= not_above(*(const loose_floats *)(keys + j), splat(limit)) << j;
  }
  return within;
}

static KERNEL_TARGET size_t count_within(const float *keys, size_t count, float limit) {
  size_t within = 0;
  for (size_t i = 0; i < count; i += KNN_PANEL_ROWS)
    within += (size_t)__builtin_popcountll(panel_within(keys + i, limit));
  return within;
}

/* A limit that `wanted` of the keys lie within, and no more unless keys tie. */
KERNEL_INLINE float bisect(const float *keys, size_t count, size_t wanted) {
  floats lows = splat(INFINITY);
  floats highs = splat(-INFINITY);
  for (size_t i = 0; i < count; i += FLOAT_LANES) {
    floats some = *(const loose_floats *)(keys + i);
    lows = -larger(-lows, -some);
    highs = larger(highs, (floats)((ints)some | ((some == INFINITY) & INT32_MIN)));
  }
  float low = -largest_lane(-lows);
  float high = largest_lane(highs);
  if (wanted == 1) return low;
  for (int step = 0; step < HALVINGS; step++) {
    float middle = (low + high) / 2;
    size_t within = count_within(keys, count, middle);
    if (within == wanted) return middle;
    low = within < wanted ? middle : low;
    high = within < wanted ? high : middle;
  }
  return high;
}

/* Moves the keys within `limit` to the front, with their numbers, and pads them to a panel. */
KERNEL_INLINE size_t keep_within(float *keys, size_t count, float limit, const uint32_t *numbers,
                                 uint32_t *kept_numbers) {
  size_t kept = 0;
  for (size_t i = 0; i < count; i += KNN_PANEL_ROWS) {
    for (uint64_t within = panel_within(keys + i, limit); within; within &= within - 1) {
      size_t at = i + (size_t)__builtin_ctzll(within);
      keys[kept] = keys[at];
      kept_numbers[kept++] = numbers ? numbers[at] : (uint32_t)at;
    }
  }
  for (; kept % KNN_PANEL_ROWS; kept++) keys[kept] = INFINITY;
  return kept;
}

/* The minima of a few buckets give a limit that leaves little more than the keys wanted. */
static KERNEL_TARGET float limit_for(const float *keys, size_t count, size_t wanted) {
  size_t buckets = wanted <= BUCKETS / 16 ? KNN_PANEL_ROWS : BUCKETS;
  if (2 * wanted > buckets || count <= 2 * buckets) return bisect(keys, count, wanted);
  float minima[BUCKETS];
  for (size_t j = 0; j < buckets; j += KNN_PANEL_ROWS) {
    float *restrict least = minima + j;
    memcpy(least, keys + j, KNN_PANEL_ROWS * sizeof *keys);
    for (size_t i = j + buckets; i < count; i += buckets)
      for (size_t l = 0; l < KNN_PANEL_ROWS; l++)
        least[l] = keys[i + l] < least[l] ? keys[i + l] : least[l];
  }
  return bisect(minima, buckets, wanted);
}

static KERNEL_TARGET size_t list_within(const float *keys, size_t count, float limit,
                                        uint32_t *numbers) {
  size_t found = 0;
  for (size_t i = 0; i < count; i += KNN_PANEL_ROWS)
    for (uint64_t within = panel_within(keys + i, limit); within; within &= within - 1)
      numbers[found++] = (uint32_t)i + (uint32_t)__builtin_ctzll(within);
  return found;
}

static KERNEL_TARGET void smallest(float *keys, size_t count, size_t wanted, uint32_t *numbers) {
  count = keep_within(keys, count, limit_for(keys, count, wanted), NULL, numbers);
  if (wanted > 1) keep_within(keys, count, bisect(keys, count, wanted), numbers, numbers);
}

/* A candidate's place is the count of those below it, which takes no branch to find. Its number
 * stands in its key's lowest bits, so that no two are equal. */
static KERNEL_TARGET void sort_candidates(knn_candidate *candidates, size_t count) {
  knn_candidate copy[KNN_MOST_SORTED];
  int32_t keys[KNN_MOST_SORTED + FLOAT_LANES];
  for (size_t i = 0; i < count; i++) {
    int32_t bits;
    copy[i] = candidates[i];
    memcpy(&bits, &copy[i].lower, sizeof bits);
    keys[i] = ((bits < 0 ? bits ^ INT32_MAX : bits) & -(int32_t)KNN_MOST_SORTED) | (int32_t)i;
  }
  *(loose_ints *)(keys + count) = (ints){0};
  for (size_t first = 0; first < count; first += FLOAT_LANES) {
    ints own = *(const loose_ints *)(keys + first);
    ints places = {0};
    for (size_t i = 0; i < count; i++) places -= own > keys[i];
    for (size_t l = 0; l < FLOAT_LANES && first + l < count; l++)
      candidates[places[l]] = copy[first + l];
  }
}

static KERNEL_TARGET uint32_t box_gaps(knn_form form, const float *point, size_t dimensions,
                                       const float *lows, const float *highs, float limit,
                                       float *gaps) {
  floats total[KNN_FANOUT / FLOAT_LANES] = {0};
  for (size_t j = 0; j < dimensions; j++, lows += KNN_FANOUT, highs += KNN_FANOUT) {
    UNROLLED for (size_t v = 0; v < KNN_FANOUT / FLOAT_LANES; v++) {
      floats gap = larger(((const loose_floats *)lows)[v] - point[j],
                          point[j] - ((const loose_floats *)highs)[v]);
      gap = larger(gap, splat(0));
      total[v] += form == KNN_FORM_EUCLIDEAN ? gap * gap : gap;
    }
  }
  uint64_t within = 0;
  UNROLLED for (size_t v = 0; v < KNN_FANOUT / FLOAT_LANES; v++) {
    ((loose_floats *)gaps)[v] = total[v];
    within |= not_above(total[v], splat(limit)) << v * FLOAT_LANES;
  }
  return (uint32_t)within;
}
