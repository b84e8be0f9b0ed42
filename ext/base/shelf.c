#include "base/shelf.h"

#include "base/memory.h"

/* Small enough that a read at random costs little more than the bytes that it wants. */
#define WINDOW_SIZE ((size_t)2048)

/* While reads run on from one window to the next, it doubles up to this. */
#define LARGEST_WINDOW ((size_t)64 << 10)

const void *knn_shelf_fetch(knn_context *ctx, knn_shelf *shelf, uint64_t offset, size_t size) {
  if (offset >= shelf->offset && offset + size <= shelf->offset + shelf->size)
    return shelf->window + (offset - shelf->offset);
  uint64_t rest = shelf->spool.size - offset;
  bool runs_on = offset > shelf->offset && offset <= shelf->offset + shelf->size;
  size_t window = knn_max(runs_on ? knn_min(2 * shelf->size, LARGEST_WINDOW) : 0, WINDOW_SIZE);
  size = knn_max(size, rest < window ? (size_t)rest : window);
  shelf->size = 0;
  if (!knn_reserve(ctx, &shelf->window, &shelf->capacity, size, 1) ||
      !knn_spool_read(ctx, &shelf->spool, offset, shelf->window, size))
    return NULL;
  shelf->offset = offset;
  shelf->size = size;
  return shelf->window;
}

bool knn_shelf_extent(knn_context *ctx, knn_shelf *ends, size_t index, uint64_t *start,
                      size_t *length) {
  size_t before = index > 0;
  const uint64_t *bounds = knn_shelf_view(ctx, ends, (uint64_t)(index - before) * sizeof *bounds,
                                          (before + 1) * sizeof *bounds);
  if (!bounds) return false;
  *start = before ? bounds[0] : 0;
  *length = (size_t)(bounds[before] - *start);
  return true;
}

void knn_shelf_free(knn_context *ctx, knn_shelf *shelf) {
  knn_spool_free(ctx, &shelf->spool);
  knn_free(shelf->window);
  *shelf = (knn_shelf){0};
}
