#include "format/vector_file.h"

#include <inttypes.h>

#include "base/memory.h"
#include "format/input.h"

/* A window of rows stays in the cache. By columns it takes a read for each, so it is larger. */
#define WINDOW_BYTES ((size_t)256 << 10)
#define COLUMN_WINDOW_BYTES ((size_t)8 << 20)

struct knn_vector_file {
  knn_input input;
  knn_layout layout;
  knn_shape shape;
  uint64_t first; /* the window holds `count` rows from this one, ordered as in the file */
  size_t count, capacity;
  uint8_t *window;
  uint8_t *gathered; /* one row of a column-major window */
  void *vector;
};

static bool read_layout(knn_context *ctx, knn_vector_file *file, const char *path) {
  uint64_t size = file->input.size;
  size_t head_size = size < KNN_LAYOUT_HEAD_BYTES ? size : KNN_LAYOUT_HEAD_BYTES;
  uint8_t *head = knn_alloc(ctx, head_size + 1, 1);
  bool ok = head && knn_input_read(ctx, &file->input, 0, head, head_size) &&
            knn_layout_parse(ctx, &file->layout, path, head, size);
  knn_free(head);
  return ok;
}

static bool make_room(knn_context *ctx, knn_vector_file *file, knn_type type) {
  const knn_layout *layout = &file->layout;
  file->shape = knn_numbers_shape(layout->number, layout->items * layout->parts, type);
  if (layout->rows == 0) return true;
  if (file->shape.dimensions > KNN_MAX_DIMENSIONS)
    return knn_fail(ctx, KNN_INVALID, "a row must have 1 to %d dimensions", KNN_MAX_DIMENSIONS);
  size_t row_bytes = knn_layout_row_bytes(layout);
  /* Odd, so that a row's items in a column-major window fall in different cache sets. */
  file->capacity = (layout->column_major ? COLUMN_WINDOW_BYTES : WINDOW_BYTES) / row_bytes | 1;
  if (file->capacity > layout->rows) file->capacity = layout->rows;
  file->window = knn_alloc(ctx, file->capacity, row_bytes);
  file->gathered = knn_alloc(ctx, 1, row_bytes);
  file->vector = knn_alloc(ctx, 1, knn_shape_bytes(file->shape));
  return knn_ok(ctx);
}

knn_vector_file *knn_vector_file_open(knn_context *ctx, const char *path, knn_type type) {
  knn_vector_file *file = knn_alloc(ctx, 1, sizeof *file);
  if (!file) return NULL;
  if (knn_input_open(ctx, &file->input, path) && read_layout(ctx, file, path) &&
      make_room(ctx, file, type))
    return file;
  knn_vector_file_close(file);
  return NULL;
}

uint64_t knn_vector_file_rows(const knn_vector_file *file) {
  return file->layout.rows;
}

knn_shape knn_vector_file_shape(const knn_vector_file *file) {
  return file->shape;
}

/* Column-major files vary a row's first axis fastest; a vector varies its last. */
static size_t item_in_column(const knn_layout *layout, size_t column) {
  size_t item = 0;
  for (size_t i = 0; i < layout->axis_count; i++) {
    item = item * layout->axes[i] + column % layout->axes[i];
    column /= layout->axes[i];
  }
  return item;
}

static bool read_columns(knn_context *ctx, knn_vector_file *file, uint64_t first, size_t count) {
  const knn_layout *layout = &file->layout;
  size_t size = layout->parts * layout->number.size;
  for (size_t column = 0; column < layout->items; column++) {
    uint8_t *run = file->window + item_in_column(layout, column) * count * size;
    uint64_t offset = layout->start + (column * layout->rows + first) * size;
    if (!knn_poll(ctx, 0) || !knn_input_read(ctx, &file->input, offset, run, count * size))
      return false;
  }
  return true;
}

/* The window doubles while rows are read in order, so a look-up by id reads only one. */
static bool move_window(knn_context *ctx, knn_vector_file *file, uint64_t first) {
  const knn_layout *layout = &file->layout;
  bool in_order = first >= file->first && first - file->first <= 2 * file->count;
  size_t count = in_order ? knn_min(2 * file->count + 1, file->capacity) : 1;
  if (count > layout->rows - first) count = layout->rows - first;
  size_t row_bytes = knn_layout_row_bytes(layout);
  bool ok = layout->column_major
                ? read_columns(ctx, file, first, count)
                : knn_input_read(ctx, &file->input, layout->start + first * row_bytes, file->window,
                                 count * row_bytes);
  file->first = first;
  file->count = ok ? count : 0;
  return ok;
}

KNN_INLINE void gather(knn_vector_file *file, size_t row, size_t size) {
  const uint8_t *from = file->window + row * size;
  uint8_t *to = file->gathered;
  size_t stride = file->count * size;
  for (size_t i = 0, items = file->layout.items; i < items; i++)
    memcpy(to + i * size, from + i * stride, size);
}

static const uint8_t *numbers_of(knn_context *ctx, knn_vector_file *file, size_t row) {
  const knn_layout *layout = &file->layout;
  if (layout->column_major) {
    size_t size = layout->parts * layout->number.size;
    switch (size) { /* a constant size makes each copy one instruction */
    case 4: gather(file, row, 4); break;
    case 8: gather(file, row, 8); break;
    default: gather(file, row, size);
    }
    return file->gathered;
  }
  const uint8_t *bytes = file->window + row * knn_layout_row_bytes(layout);
  if (!layout->counted) return bytes;
  if (knn_read_u32(bytes) == layout->items) return bytes + 4;
  knn_fail(ctx, KNN_INVALID,
           "id %" PRIu64 " claims %" PRIu32 " dimensions and id 0 has %d; the file is damaged, or "
           "in another format than its name says",
           file->first + row, knn_read_u32(bytes), (int)layout->items);
  return NULL;
}

const void *knn_vector_file_read(knn_context *ctx, knn_vector_file *file, uint64_t id) {
  const knn_layout *layout = &file->layout;
  if (id - file->first >= file->count && !move_window(ctx, file, id)) return NULL;
  const uint8_t *numbers = numbers_of(ctx, file, id - file->first);
  if (!numbers) return NULL;
  if (knn_numbers_match(layout->number, file->shape.type))
    return knn_numbers_check(ctx, file->shape, numbers, id) ? numbers : NULL;
  bool ok = knn_numbers_convert(ctx, layout->number, numbers, file->shape.dimensions,
                                file->shape.type, file->vector, id);
  return ok ? file->vector : NULL;
}

void knn_vector_file_close(knn_vector_file *file) {
  if (!file) return;
  knn_input_close(&file->input);
  knn_free(file->window);
  knn_free(file->gathered);
  knn_free(file->vector);
  knn_free(file);
}
