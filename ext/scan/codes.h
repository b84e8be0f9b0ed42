/* The codes of a run of rows, one row after another. */
#ifndef KNN_SCAN_CODES_H
#define KNN_SCAN_CODES_H

#include "scan/basis.h"

/* All zero is empty. There is room for the kernels to read past the end. */
typedef struct knn_codes {
  size_t first; /* the position of the first row */
  size_t stride;
  int8_t *bytes;
  knn_terms *terms;
} knn_codes;

static inline int8_t *knn_codes_row(const knn_codes *codes, size_t position) {
  return codes->bytes + (position - codes->first) * codes->stride;
}

static inline knn_terms *knn_codes_terms(const knn_codes *codes, size_t position) {
  return &codes->terms[position - codes->first];
}

/* Replaces `codes` with room for `count` rows, all zero. */
bool knn_codes_reset(knn_context *ctx, knn_codes *codes, size_t first, size_t count, size_t stride);

/* Replaces `full` with the codes of `count` rows from `first`; and `sketches` with those of their
 * sketches, if `basis` has a width. Full codes that go with sketches are padded to whole lines. */
bool knn_codes_make(knn_context *ctx, const knn_coder *coder, const knn_basis *basis,
                    const knn_rows *rows, size_t first, size_t count, knn_codes *full,
                    knn_codes *sketches);

/* The same for some of the rows that the codes already have room for. */
bool knn_codes_fill(knn_context *ctx, const knn_coder *coder, const knn_basis *basis,
                    const knn_rows *rows, size_t first, size_t count, knn_codes *full,
                    knn_codes *sketches);

/* What knn_codes_make() needs for each row. */
size_t knn_codes_row_bytes(const knn_coder *coder, const knn_basis *basis);

void knn_codes_free(knn_codes *codes);

#endif
