/* Where the numbers lie in a vector file, worked out from its name, size and first bytes. */
#ifndef KNN_FORMAT_LAYOUT_H
#define KNN_FORMAT_LAYOUT_H

#include "format/number.h"

/* Enough for any header that NumPy writes for numbers. */
#define KNN_LAYOUT_HEAD_BYTES 65536
#define KNN_LAYOUT_MAX_AXES 64

typedef struct knn_layout {
  knn_number number;
  size_t parts; /* numbers in an item: 2 if it is complex, else 1 */
  size_t items; /* in a row */
  uint64_t rows;
  uint64_t start;    /* of the first row */
  bool counted;      /* each row begins with its number of items, in 4 bytes */
  bool column_major; /* each item has a run of its own, with an entry for every row */
  size_t axis_count;
  size_t axes[KNN_LAYOUT_MAX_AXES]; /* a row's shape; their product is `items` */
} knn_layout;

/* `head` is the file's first KNN_LAYOUT_HEAD_BYTES bytes, or all of it, and then a zero byte.
 * On success the file is exactly as long as the layout says. */
bool knn_layout_parse(knn_context *ctx, knn_layout *layout, const char *name, const uint8_t *head,
                      uint64_t file_size);

static inline size_t knn_layout_row_bytes(const knn_layout *layout) {
  return (layout->counted ? 4 : 0) + layout->items * layout->parts * layout->number.size;
}

static inline uint32_t knn_read_u32(const uint8_t *bytes) {
  uint32_t value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

#endif
