/* After the signature come two version bytes, the header's length (2 bytes in version 1, else 4)
 * and a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }. */
#include "format/npy.h"

#include <stdlib.h>

/* Each reader below moves `*at` past what it accepts, and never past the zero byte. */
static bool accept_text(const char **at, const char *text) {
  *at += strspn(*at, " \t\r\n");
  if (strncmp(*at, text, strlen(text)) != 0) return false;
  *at += strlen(text);
  return true;
}

static bool accept_string(const char **at, char *text, size_t room) {
  if (!accept_text(at, "'") && !accept_text(at, "\"")) return false;
  const char *end = strchr(*at, (*at)[-1]);
  if (!end || (size_t)(end - *at) >= room) return false;
  memcpy(text, *at, end - *at);
  text[end - *at] = '\0';
  *at = end + 1;
  return true;
}

static bool accept_count(const char **at, uint64_t *count) {
  *at += strspn(*at, " ");
  if (**at < '0' || **at > '9') return false;
  char *end;
  *count = strtoull(*at, &end, 10);
  *at = end + (*end == 'L'); /* as Python 2 wrote it */
  return true;
}

/* The first axis counts rows and the others are flattened; a single axis is a single row. */
static bool parse_shape(knn_context *ctx, knn_layout *layout, const char **at) {
  uint64_t sizes[KNN_LAYOUT_MAX_AXES];
  size_t count = 0;
  if (!accept_text(at, "(")) return false;
  while (count < KNN_LAYOUT_MAX_AXES && accept_count(at, &sizes[count])) {
    count++;
    if (!accept_text(at, ",")) break;
  }
  if (!accept_text(at, ")"))
    return count == KNN_LAYOUT_MAX_AXES &&
           knn_fail(ctx, KNN_INVALID, "the array has more than %d axes", KNN_LAYOUT_MAX_AXES);
  if (count == 0) return knn_fail(ctx, KNN_INVALID, "the file holds one value, not an array");

  layout->rows = count > 1 ? sizes[0] : sizes[0] > 0;
  layout->items = 1;
  layout->axis_count = 0;
  for (size_t i = count > 1; layout->rows && i < count; i++) {
    if (sizes[i] == 0 || sizes[i] > KNN_MAX_DIMENSIONS / layout->items)
      return knn_fail(ctx, KNN_INVALID, "a row must have 1 to %d dimensions%s", KNN_MAX_DIMENSIONS,
                      count == 1 ? "; an array with one axis is one row" : "");
    layout->items *= layout->axes[layout->axis_count++] = sizes[i];
  }
  return true;
}

static bool parse_type(knn_context *ctx, knn_layout *layout, const char **at) {
  char text[32];
  if (accept_text(at, "["))
    return knn_fail(ctx, KNN_INVALID, "the array has named fields; save the vectors' field alone");
  if (!accept_string(at, text, sizeof text)) return false;
  const char *rest = text + (text[0] && strchr("<>|=", text[0]));
  char kind = *rest;
  uint64_t size = 0;
  if (kind == 'O')
    return knn_fail(ctx, KNN_INVALID,
                    "the array holds pickled objects, not numbers; save numpy.stack(array)");
  if (kind) rest++;
  bool sized = accept_count(&rest, &size) && !*rest && size <= 64;
  layout->parts = kind == 'c' ? 2 : 1;
  layout->number = (knn_number){kind == 'c' ? 'f' : kind, size / layout->parts, text[0] == '>'};
  return (sized && knn_number_is_readable(layout->number)) ||
         knn_fail(ctx, KNN_INVALID, "the array's type, '%s', is not a readable kind of number",
                  text);
}

static bool parse_order(knn_layout *layout, const char **at) {
  layout->column_major = accept_text(at, "True");
  return layout->column_major || accept_text(at, "False");
}

static bool parse_dictionary(knn_context *ctx, knn_layout *layout, const char **at) {
  bool typed = false, ordered = false, shaped = false;
  char key[16];
  if (!accept_text(at, "{")) return false;
  while (accept_string(at, key, sizeof key)) {
    bool known = accept_text(at, ":");
    if (known && strcmp(key, "descr") == 0)
      known = typed = parse_type(ctx, layout, at);
    else if (known && strcmp(key, "fortran_order") == 0)
      known = ordered = parse_order(layout, at);
    else if (known && strcmp(key, "shape") == 0)
      known = shaped = parse_shape(ctx, layout, at);
    else
      known = false;
    if (!known) return false;
    if (!accept_text(at, ",")) break;
  }
  return accept_text(at, "}") && typed && ordered && shaped;
}

bool knn_npy_parse(knn_context *ctx, knn_layout *layout, const uint8_t *head, size_t size) {
  if (size < 12) return knn_fail(ctx, KNN_INVALID, "the file is truncated within its header");
  int version = head[6];
  if (version < 1 || version > 3)
    return knn_fail(ctx, KNN_INVALID, "the .npy version is %d; 1 to 3 are known", version);
  size_t prefix = version == 1 ? 10 : 12;
  layout->start = prefix + (uint64_t)(knn_read_u32(head + 8) & (version == 1 ? 0xffff : ~0U));
  if (layout->start > size)
    return knn_fail(ctx, KNN_INVALID, "%s",
                    size < KNN_LAYOUT_HEAD_BYTES ? "the file is truncated within its header"
                                                 : "the .npy header is over 64 KB");
  const char *at = (const char *)head + prefix;
  return (parse_dictionary(ctx, layout, &at) && at <= (const char *)head + layout->start) ||
         knn_fail(ctx, KNN_INVALID, "the .npy header is damaged");
}
