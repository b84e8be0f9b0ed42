/* .npy is recognised by its first bytes. The others have no signature, and go by their names:
 *   .fvecs .bvecs .ivecs   rows of a 32-bit count and that many float32, uint8 or int32
 *   .fbin                  32-bit counts of rows and dimensions, then the float32 values */
#include "format/layout.h"

#include <inttypes.h>
#include <strings.h>

#include "format/npy.h"

static const struct {
  const char *suffix;
  knn_number number;
  bool counted;
} plain_formats[] = {{".fvecs", {'f', 4, false}, true},
                     {".bvecs", {'u', 1, false}, true},
                     {".ivecs", {'i', 4, false}, true},
                     {".fbin", {'f', 4, false}, false}};

static bool check_size(knn_context *ctx, const knn_layout *layout, uint64_t file_size) {
  uint64_t found = file_size - layout->start;
  uint64_t expected;
  if (__builtin_mul_overflow(layout->rows, knn_layout_row_bytes(layout), &expected))
    expected = UINT64_MAX;
  if (found == expected) return true;
  return knn_fail(ctx, KNN_INVALID,
                  "the file is %s: %" PRIu64 " rows of %d bytes should follow its header, but "
                  "%" PRIu64 " bytes do",
                  found < expected ? "truncated" : "too long", layout->rows,
                  (int)knn_layout_row_bytes(layout), found);
}

static bool parse_plain(knn_context *ctx, knn_layout *layout, const char *suffix,
                        const uint8_t *head, uint64_t file_size) {
  if (layout->counted && file_size == 0) return true;
  layout->start = layout->counted ? 0 : 8;
  if (file_size < (layout->counted ? 4 : 8))
    return knn_fail(ctx, KNN_INVALID, "the file is truncated within its header");
  uint32_t dimensions = knn_read_u32(layout->counted ? head : head + 4);
  if (dimensions == 0 || dimensions > KNN_MAX_DIMENSIONS)
    return knn_fail(ctx, KNN_INVALID,
                    "not a %s file: it claims %" PRIu32 " dimensions, and 1 to %d are allowed",
                    suffix, dimensions, KNN_MAX_DIMENSIONS);
  layout->items = dimensions;
  size_t row_bytes = knn_layout_row_bytes(layout);
  layout->rows = layout->counted ? file_size / row_bytes : knn_read_u32(head);
  if (!layout->counted) return check_size(ctx, layout, file_size);
  return file_size % row_bytes == 0 ||
         knn_fail(ctx, KNN_INVALID,
                  "the file is truncated, or not a %s file: its last row has %d of %d bytes",
                  suffix, (int)(file_size % row_bytes), (int)row_bytes);
}

static bool starts_with(const uint8_t *head, uint64_t file_size, const char *signature) {
  return file_size >= strlen(signature) && memcmp(head, signature, strlen(signature)) == 0;
}

bool knn_layout_parse(knn_context *ctx, knn_layout *layout, const char *name, const uint8_t *head,
                      uint64_t file_size) {
  *layout = (knn_layout){.parts = 1};
  if (starts_with(head, file_size, KNN_NPY_SIGNATURE)) {
    size_t head_size = file_size < KNN_LAYOUT_HEAD_BYTES ? file_size : KNN_LAYOUT_HEAD_BYTES;
    return knn_npy_parse(ctx, layout, head, head_size) && check_size(ctx, layout, file_size);
  }
  const char *suffix = strrchr(name, '.');
  if (!suffix) suffix = "";
  for (size_t i = 0; i < sizeof plain_formats / sizeof *plain_formats; i++) {
    if (strcasecmp(suffix, plain_formats[i].suffix) != 0) continue;
    layout->number = plain_formats[i].number;
    layout->counted = plain_formats[i].counted;
    return parse_plain(ctx, layout, plain_formats[i].suffix, head, file_size);
  }
  if (starts_with(head, file_size, "PK\3\4"))
    return knn_fail(ctx, KNN_INVALID, "this is a zip archive, as .npz is; unzip it first");
  if (strcasecmp(suffix, ".npy") == 0)
    return knn_fail(ctx, KNN_INVALID, "not a .npy file: %s",
                    file_size ? "it lacks the signature that numpy.save writes" : "it is empty");
  return knn_fail(ctx, KNN_INVALID,
                  "unknown format; expected .npy, .fvecs, .bvecs, .ivecs or .fbin");
}
