/* The loops that read the same on every instruction set, compiled once in each kernel's file.
 * That file first includes lanes.h and defines these on its vector types:
 *
 *   floats   fused(a, b, c)               a * b + c, rounded once or twice
 *   floats   larger(a, b)
 *   uint64_t not_above(a, b)              a bit for each lane, set unless a > b
 *   doubles  load_doubles(type, row, i)   elements from i on, of any type but bit
 *   void     store_bytes(codes, ints)     each lane as one byte
 *   words    byte_differences(a, b)       in each word, the sum of |a - b| over its bytes
 *   words    bit_differences(a, b)        in each word, the count of differing bits
 *
 * It then calls generic_kernel() and adds its own products. No include guard, as for lanes.h. */
#include "kernel/generic_codes.h"
#include "kernel/generic_exact.h"
#include "kernel/generic_npsim.h"
#include "kernel/generic_routes.h"
#include "kernel/generic_tiles.h"

static knn_kernel generic_kernel(knn_kernel_id id) {
  return (knn_kernel){.id = id,
                      .code_limit = INT8_MAX,
                      .score = {[KNN_FORM_ABSOLUTE] = score_bytes, [KNN_FORM_BITS] = score_bits},
                      .sift = sift,
                      .difference = difference,
                      .sums = sums,
                      .byte_sums = byte_sums,
                      .widen = widen,
                      .centre = centre_row,
                      .quantise = quantise,
                      .clamp = clamp,
                      .squares = sum_squares,
                      .multiply = multiply,
                      .weigh = weigh,
                      .box_gaps = box_gaps,
                      .smallest = smallest,
                      .sort = sort_candidates,
                      .limit_for = limit_for,
                      .list_within = list_within,
                      .count_within = count_within,
                      .descend = descend,
                      .overlap = overlap,
                      .tally_bitmaps = tally_bitmaps,
                      .find_peaks = find_peaks};
}
