/* Part of generic.h: NPsim's grid search, its sums for one pair, and the tallies that bound them.
 */
#define INTERVAL_VECTORS (KNN_INTERVAL_LANES / DOUBLE_LANES)
#define SEARCHES_AHEAD 24

KERNEL_INLINE doubles lanes_at(const double *lanes, size_t v) {
  return ((const loose_doubles *)lanes)[v];
}

KERNEL_INLINE size_t edges_not_above(const double *node, double value) {
  size_t count = 0;
  if (DOUBLE_LANES < 4) {
    for (size_t i = 0; i < KNN_FAN; i++) count += node[i] <= value;
    return count;
  }
  /* Read as floats, a true lane is two NaNs and a false one is two zeros. */
  UNROLLED for (size_t v = 0; v < KNN_FAN / DOUBLE_LANES; v++) {
    count +=
        (size_t)__builtin_popcountll(not_above((floats)(lanes_at(node, v) <= value), splat(-1)));
  }
  return count / 2;
}

static KERNEL_TARGET void descend(const double *edges, size_t stride, const double *values,
                                  size_t count, uint32_t *places) {
  for (size_t i = 0; i < count; i++) {
    size_t ahead = i + SEARCHES_AHEAD;
    if (stride && ahead < count)
      __builtin_prefetch(edges + ahead * stride + places[ahead] * KNN_FAN);
    size_t first = places[i] * KNN_FAN;
    places[i] = (uint32_t)(first + edges_not_above(edges + i * stride + first, values[i]) - 1);
  }
}

KERNEL_INLINE doubles kept_within(doubles kept, doubles y, doubles low, doubles high) {
  words above = (words)kept & (words)(y >= low);
  return (doubles)(above & (words)(y < high));
}

KERNEL_INLINE void add_overlap(const knn_intervals *in, knn_type type, const void *row, size_t i,
                               doubles *closeness, doubles *shared) {
  UNROLLED for (size_t v = 0; v < INTERVAL_VECTORS; v++) {
    doubles y = load_doubles(type, row, i + v * DOUBLE_LANES);
    doubles x = lanes_at(in->value, v);
    doubles term = 1 - (doubles)((words)(x - y) & INT64_MAX) / lanes_at(in->width, v);
    term = kept_within(term, y, lanes_at(in->first_low, v), lanes_at(in->first_high, v));
    words equal = (words)(1 + (doubles){0}) & (words)(x == y);
    closeness[v] += (doubles)(((words)term & (words)(term > 0)) | equal);
    shared[v] +=
        kept_within(1 + (doubles){0}, y, lanes_at(in->either_low, v), lanes_at(in->either_high, v));
  }
}

KERNEL_INLINE knn_overlap overlap_as(const knn_intervals *intervals, knn_type type, size_t count,
                                     const void *row) {
  doubles closeness[INTERVAL_VECTORS] = {0};
  doubles shared[INTERVAL_VECTORS] = {0};
  size_t i = 0;
  for (; i + KNN_INTERVAL_LANES <= count; i += KNN_INTERVAL_LANES)
    add_overlap(intervals++, type, row, i, closeness, shared);
  if (i < count) {
    double rest[KNN_INTERVAL_LANES] = {0};
    for (size_t l = 0; i + l < count; l++) rest[l] = knn_element(type, row, i + l);
    add_overlap(intervals, KNN_F64, rest, 0, closeness, shared);
  }
  knn_overlap total = {0, 0};
  UNROLLED for (size_t l = 0; l < KNN_INTERVAL_LANES; l++) {
    total.closeness += closeness[l / DOUBLE_LANES][l % DOUBLE_LANES];
    total.shared += shared[l / DOUBLE_LANES][l % DOUBLE_LANES];
  }
  return total;
}

static KERNEL_TARGET knn_overlap overlap(const knn_intervals *intervals, knn_shape shape,
                                         const void *row) {
  switch (shape.type) {
  case KNN_F32: return overlap_as(intervals, KNN_F32, shape.dimensions, row);
  case KNN_F64: return overlap_as(intervals, KNN_F64, shape.dimensions, row);
  case KNN_F16: return overlap_as(intervals, KNN_F16, shape.dimensions, row);
  case KNN_BF16: return overlap_as(intervals, KNN_BF16, shape.dimensions, row);
  case KNN_I8: return overlap_as(intervals, KNN_I8, shape.dimensions, row);
  default: return overlap_as(intervals, KNN_U8, shape.dimensions, row);
  }
}

/* A full adder for each bit: leaves the sum in `*sum` and returns the carry. */
KERNEL_INLINE uint16_t add_bits(uint16_t *sum, uint16_t a, uint16_t b) {
  uint16_t before = *sum;
  *sum = before ^ a ^ b;
  return (before & a) | ((before | a) & b);
}

/* Adds eight bitmaps to the three lowest planes. */
static KERNEL_TARGET void add_eight(const uint16_t *const *in, size_t length,
                                    uint16_t *restrict ones, uint16_t *restrict twos,
                                    uint16_t *restrict fours, uint16_t *restrict carries) {
  for (size_t w = 0; w < length; w++) {
    uint16_t two_a = add_bits(&ones[w], in[0][w], in[1][w]);
    uint16_t two_b = add_bits(&ones[w], in[2][w], in[3][w]);
    uint16_t two_c = add_bits(&ones[w], in[4][w], in[5][w]);
    uint16_t two_d = add_bits(&ones[w], in[6][w], in[7][w]);
    uint16_t four_a = add_bits(&twos[w], two_a, two_b);
    uint16_t four_b = add_bits(&twos[w], two_c, two_d);
    carries[w] = add_bits(&fours[w], four_a, four_b);
  }
}

static KERNEL_TARGET void add_carries(size_t length, uint16_t *restrict plane,
                                      uint16_t *restrict carries) {
  for (size_t w = 0; w < length; w++) carries[w] = add_bits(&plane[w], carries[w], 0);
}

static KERNEL_TARGET void add_plane(size_t tiles, const uint16_t *restrict plane, uint16_t worth,
                                    uint16_t *restrict tallies) {
  for (size_t tile = 0; tile < tiles; tile++, plane += KNN_TILE_WORDS) {
    for (int bit = 0; bit < 16; bit++, tallies += KNN_TILE_WORDS) {
      uint16_t mask = (uint16_t)(1U << bit);
      for (size_t w = 0; w < KNN_TILE_WORDS; w++) tallies[w] += plane[w] & mask ? worth : 0;
    }
  }
}

/* The counts are kept sliced, a plane for each bit, until every bitmap is in. */
static KERNEL_TARGET void tally_bitmaps(const uint16_t *const *bitmaps, size_t count, size_t tiles,
                                        int shift, void *scratch, uint16_t *tallies) {
  size_t length = tiles * KNN_TILE_WORDS;
  uint16_t *carries = scratch;
  uint16_t *zeros = carries + length;
  uint16_t *planes = zeros + length;
  size_t bits = 0;
  while (bits < 15 && count >> bits) bits++;
  memset(zeros, 0, (1 + (bits < 3 ? 3 : bits)) * length * sizeof *zeros);
  for (size_t first = 0; first < count; first += 8) {
    const uint16_t *eight[8];
    for (size_t i = 0; i < 8; i++) eight[i] = first + i < count ? bitmaps[first + i] : zeros;
    add_eight(eight, length, planes, planes + length, planes + 2 * length, carries);
    for (size_t bit = 3; bit < bits && (first + 8) >> bit; bit++)
      add_carries(length, planes + bit * length, carries);
  }
  for (size_t bit = 0; bit < bits; bit++)
    add_plane(tiles, planes + bit * length, (uint16_t)(1U << bit << shift), tallies);
}

static KERNEL_TARGET void find_peaks(const uint16_t *tallies, size_t spans, uint16_t *peaks) {
  for (size_t span = 0; span < spans; span++, tallies += KNN_PEAK_SPAN) {
    uint16_t peak = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < KNN_PEAK_SPAN; i++) peak = tallies[i] > peak ? tallies[i] : peak;
    peaks[span] = peak;
  }
}
