#include "base/spool.h"

#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"

/* The most that one call to the host moves, and what a spool may hold whatever the budget. */
#define PIECE_SIZE ((size_t)64 << 10)

/* The rest of the budget is for codes and candidate lists. */
#define BUDGET_SHARE 0.6

#define PAGE ((size_t)4096)
#define TOUCHED_PER_THREAD ((size_t)4 << 20)
#define MOST_TOUCHED ((size_t)16 << 20)

static bool file_failed(knn_context *ctx) {
  return knn_fail(ctx, KNN_HOST_ERROR, "cannot use a temporary file");
}

static bool write_file(knn_context *ctx, void *file, uint64_t offset, const uint8_t *bytes,
                       size_t size) {
  for (size_t done = 0; done < size && knn_poll(ctx, 0); done += PIECE_SIZE)
    if (!ctx->calls->temp_write(ctx->host, file, offset + done, bytes + done,
                                knn_min(PIECE_SIZE, size - done)))
      return file_failed(ctx);
  return knn_ok(ctx);
}

static bool read_file(knn_context *ctx, void *file, uint64_t offset, uint8_t *bytes, size_t size) {
  for (size_t done = 0; done < size && knn_poll(ctx, 0); done += PIECE_SIZE)
    if (!ctx->calls->temp_read(ctx->host, file, offset + done, bytes + done,
                               knn_min(PIECE_SIZE, size - done)))
      return file_failed(ctx);
  return knn_ok(ctx);
}

/* One list can be many megabytes, and the first touch of fresh memory is slow. */
static bool copy_in(knn_context *ctx, uint8_t *to, const uint8_t *bytes, size_t size) {
  size_t done = 0;
  for (; size - done > PIECE_SIZE; done += PIECE_SIZE) {
    if (!knn_poll(ctx, 0)) return false;
    memcpy(to + done, bytes + done, PIECE_SIZE);
  }
  memcpy(to + done, bytes + done, size - done);
  return true;
}

static bool set_capacity(knn_context *ctx, knn_spool *spool, size_t capacity) {
  uint8_t *buffer = knn_resize(ctx, spool->buffer, capacity, 1);
  if (!buffer) return false;
  ctx->spooled = ctx->spooled - spool->capacity + capacity;
  spool->buffer = buffer;
  spool->capacity = capacity;
  return true;
}

bool knn_spool_spill(knn_context *ctx, knn_spool *spool) {
  if (!spool->file) spool->file = ctx->calls->temp_open(ctx->host);
  if (!spool->file) return file_failed(ctx);
  if (!write_file(ctx, spool->file, spool->filed, spool->buffer, spool->size - spool->filed))
    return false;
  spool->filed = spool->size;
  if (spool->capacity == PIECE_SIZE) return true;
  knn_free(spool->buffer);
  spool->buffer = NULL;
  return set_capacity(ctx, spool, PIECE_SIZE);
}

/* Makes room in the buffer for `size` more bytes, or failing that empties it into the file. */
static bool make_room(knn_context *ctx, knn_spool *spool, size_t size) {
  uint64_t share = (uint64_t)(BUDGET_SHARE * (double)ctx->memory);
  uint64_t others = ctx->spooled - spool->capacity;
  share = knn_min(share, knn_left(ctx->memory, ctx->reserved));
  size_t allowed = knn_max(knn_left(share, others), PIECE_SIZE);
  if (spool->file || spool->size + size > allowed) return knn_spool_spill(ctx, spool);
  /* Near the limit small steps leave the other spools room; far from it large ones save moves. */
  size_t step = spool->capacity < allowed / 8 ? spool->capacity : spool->capacity / 8;
  return set_capacity(ctx, spool, knn_min(spool->size + size + step, allowed));
}

typedef struct stretch {
  uint8_t *bytes;
  size_t size;
} stretch;

static void touch_huge_page(void *argument, size_t item, int worker) {
  (void)worker;
  const stretch *fresh = argument;
  size_t lead = (uintptr_t)fresh->bytes % KNN_HUGE_PAGE;
  size_t end = knn_min((item + 1) * KNN_HUGE_PAGE - lead, fresh->size);
  for (size_t at = knn_left(item * KNN_HUGE_PAGE, lead); at < end; at += PAGE) fresh->bytes[at] = 0;
}

/* The first touch of a page costs far more than filling it, above all in a virtual machine. One
 * thread fills a spool, so the others at least share that. */
static bool touch_ahead(knn_context *ctx, knn_spool *spool) {
  if (spool->size < knn_max(spool->touched, TOUCHED_PER_THREAD) || spool->file || ctx->threads == 1)
    return true;
  size_t ahead =
      knn_min(knn_min(TOUCHED_PER_THREAD * (size_t)ctx->threads, spool->size), MOST_TOUCHED);
  spool->touched = knn_min(spool->size + ahead, spool->capacity);
  stretch fresh = {spool->buffer + spool->size, spool->touched - spool->size};
  size_t pages = knn_divide_up((uintptr_t)fresh.bytes % KNN_HUGE_PAGE + fresh.size, KNN_HUGE_PAGE);
  return knn_parallel(ctx, pages, 0.1 * (double)fresh.size, touch_huge_page, &fresh);
}

bool knn_spool_append(knn_context *ctx, knn_spool *spool, const void *bytes, size_t size) {
  if (!size) return true;
  if (spool->size - spool->filed + size > spool->capacity && !make_room(ctx, spool, size))
    return false;
  if (size <= spool->capacity) {
    if (!touch_ahead(ctx, spool) ||
        !copy_in(ctx, spool->buffer + (spool->size - spool->filed), bytes, size))
      return false;
  } else {
    if (!write_file(ctx, spool->file, spool->filed, bytes, size)) return false;
    spool->filed += size;
  }
  spool->size += size;
  return true;
}

static size_t bytes_in_file(const knn_spool *spool, uint64_t offset, size_t size) {
  return offset < spool->filed
             ? (size_t)(offset + size < spool->filed ? size : spool->filed - offset)
             : 0;
}

bool knn_spool_read(knn_context *ctx, const knn_spool *spool, uint64_t offset, void *bytes,
                    size_t size) {
  size_t filed = bytes_in_file(spool, offset, size);
  if (filed < size)
    memcpy((uint8_t *)bytes + filed, spool->buffer + (offset + filed - spool->filed), size - filed);
  return !filed || read_file(ctx, spool->file, offset, bytes, filed);
}

bool knn_spool_write(knn_context *ctx, knn_spool *spool, uint64_t offset, const void *bytes,
                     size_t size) {
  size_t filed = bytes_in_file(spool, offset, size);
  if (filed < size)
    memcpy(spool->buffer + (offset + filed - spool->filed), (const uint8_t *)bytes + filed,
           size - filed);
  return !filed || write_file(ctx, spool->file, offset, bytes, filed);
}

void knn_spool_free(knn_context *ctx, knn_spool *spool) {
  if (spool->file) ctx->calls->temp_close(ctx->host, spool->file);
  ctx->spooled -= spool->capacity;
  knn_free(spool->buffer);
  *spool = (knn_spool){0};
}
