/* Part of generic.h: scoring a tile by differences, and testing any tile's scores. */

#define LINE_VECTORS (KNN_LINE / KERNEL_BYTES)
#define QUARTETS (KNN_PANEL_ROWS / KNN_QUARTET)
#define DIFFERENCE_ROWS (KERNEL_REGISTERS / 4 / LINE_VECTORS)

typedef int32_t half_ints __attribute__((vector_size(KERNEL_BYTES / 2), aligned(4), may_alias));

KERNEL_INLINE void score_differences(words (*differences)(words, words), knn_tile *tile,
                                     const uint8_t *panel) {
  size_t stride = tile->stride;
  for (size_t column = 0; column < tile->columns; column += KNN_LINE / 8) {
    for (size_t row = 0; row < KNN_TILE_ROWS; row += DIFFERENCE_ROWS) {
      words total[DIFFERENCE_ROWS][LINE_VECTORS] = {0};
      const loose_words *line = (const loose_words *)panel;
      for (size_t byte = 0; byte < stride; byte += 8, line += LINE_VECTORS) {
        UNROLLED for (size_t i = 0; i < DIFFERENCE_ROWS; i++) {
          words group = (words){0} + *(const loose_word *)(tile->codes + (row + i) * stride + byte);
          UNROLLED for (size_t v = 0; v < LINE_VECTORS; v++) {
            total[i][v] += differences(group, line[v]);
          }
        }
      }
      UNROLLED for (size_t i = 0; i < DIFFERENCE_ROWS; i++) {
        half_ints *scores = (half_ints *)&tile->scores[row + i][column];
        UNROLLED for (size_t v = 0; v < LINE_VECTORS; v++) {
          scores[v] = __builtin_convertvector(total[i][v], half_ints);
        }
      }
    }
    panel += knn_strip_bytes(stride, 8);
  }
}

static KERNEL_TARGET void score_bytes(knn_tile *tile, const uint8_t *panel) {
  score_differences(byte_differences, tile, panel);
}

static KERNEL_TARGET void score_bits(knn_tile *tile, const uint8_t *panel) {
  score_differences(bit_differences, tile, panel);
}

static KERNEL_TARGET int32_t difference(const int8_t *a, const int8_t *b, size_t size) {
  int32_t total = 0;
  for (size_t i = 0; i < size; i++) total += __builtin_abs((uint8_t)a[i] - (uint8_t)b[i]);
  return total;
}

/* The vector form of the lower bounds in scan/bounds.h, rearranged to need no root. */
KERNEL_INLINE uint64_t sift_lanes(knn_form form, floats score, knn_terms row, float row_reach,
                                  const knn_panel_terms *panel, size_t j) {
  floats scale = *(const loose_floats *)&panel->scale[j];
  floats norm = *(const loose_floats *)&panel->norm[j];
  floats error = *(const loose_floats *)&panel->error[j];
  floats reach = larger(*(const loose_floats *)&panel->reach[j], splat(row_reach));
  if (form == KNN_FORM_BITS) return not_above(score, reach);
  if (form == KNN_FORM_INNER)
    return not_above(score * scale * -row.scale,
                     fused(norm, splat(row.error), fused(error, splat(row.norm), reach)));
  reach = reach + error + row.error;
  if (form == KNN_FORM_ABSOLUTE) return not_above(score, reach);
  return not_above(fused(score * scale, splat(-2 * row.scale), norm),
                   fused(reach, reach, splat(-row.norm)));
}

KERNEL_INLINE ints larger_ints(ints a, ints b) {
  ints result = {0};
  UNROLLED for (size_t l = 0; l < FLOAT_LANES; l++) result[l] = a[l] > b[l] ? a[l] : b[l];
  return result;
}

KERNEL_INLINE floats quartet_largest(const float *terms, float sign) {
  floats largest = *(const loose_floats *)terms * sign;
  UNROLLED for (size_t j = QUARTETS; j < KNN_PANEL_ROWS; j += QUARTETS) {
    largest = larger(largest, *(const loose_floats *)(terms + j) * sign);
  }
  return largest;
}

/* The Euclidean test on each quartet's best score and most lenient terms. It finds every row that
 * has a hit, for a third of the work. */
KERNEL_INLINE uint32_t suspect_rows(const knn_tile *restrict tile,
                                    const knn_panel_terms *restrict panel) {
  uint32_t rows = 0;
  for (size_t j = 0; j < QUARTETS; j += FLOAT_LANES) {
    floats scale = 2 * quartet_largest(panel->scale + j, 1);
    floats minus_norm = quartet_largest(panel->norm + j, -1);
    floats error = quartet_largest(panel->error + j, 1);
    floats held_reach = quartet_largest(panel->reach + j, 1);
    uint32_t found = 0;
    for (size_t i = KNN_TILE_ROWS; i-- > 0;) {
      const knn_terms *row = &tile->terms[i];
      ints score = {0};
      UNROLLED for (size_t at = j; at < j + KNN_PANEL_ROWS; at += QUARTETS) {
        score = larger_ints(score, *(const loose_ints *)&tile->scores[i][at]);
      }
      floats reach = larger(held_reach, splat(tile->reach[i])) + error + row->error;
      floats nearness =
          fused(__builtin_convertvector(score, floats) * scale, splat(row->scale), minus_norm);
      found = 2 * found + (not_above(splat(row->norm), fused(reach, reach, nearness)) != 0);
    }
    rows |= found;
  }
  return rows;
}

KERNEL_INLINE uint32_t sift_as(knn_form form, uint32_t suspects, knn_tile *restrict tile,
                               const knn_panel_terms *restrict panel) {
  uint32_t rows = 0;
  for (; suspects; suspects &= suspects - 1) {
    int i = __builtin_ctz(suspects);
    uint64_t hits = 0;
    UNROLLED for (size_t j = 0; j < KNN_PANEL_ROWS; j += FLOAT_LANES) {
      floats score = __builtin_convertvector(*(const loose_ints *)&tile->scores[i][j], floats);
      hits |= sift_lanes(form, score, tile->terms[i], tile->reach[i], panel, j) << j;
    }
    tile->hits[i] = hits;
    rows |= (uint32_t)(hits != 0) << i;
  }
  return rows;
}

static KERNEL_TARGET uint32_t sift(knn_form form, knn_tile *tile, const knn_panel_terms *panel) {
  switch (form) {
  case KNN_FORM_EUCLIDEAN:
    return sift_as(KNN_FORM_EUCLIDEAN, suspect_rows(tile, panel), tile, panel);
  case KNN_FORM_INNER: return sift_as(KNN_FORM_INNER, UINT32_MAX, tile, panel);
  case KNN_FORM_ABSOLUTE: return sift_as(KNN_FORM_ABSOLUTE, UINT32_MAX, tile, panel);
  default: return sift_as(KNN_FORM_BITS, UINT32_MAX, tile, panel);
  }
}
