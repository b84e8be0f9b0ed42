#include "join/stream.h"

#include "base/memory.h"

#define READ_AHEAD ((size_t)64 << 10)

bool knn_stream_write(knn_context *ctx, knn_stream *stream, knn_list_view list) {
  return knn_spool_append(ctx, &stream->spool, &list.count, sizeof list.count) &&
         knn_spool_append(ctx, &stream->spool, list.items, list.count * sizeof *list.items);
}

static const void *take(knn_context *ctx, knn_stream *stream, size_t size) {
  uint64_t offset = stream->offset;
  if (offset + size > stream->spool.size) return NULL;
  if (offset < stream->ahead_offset || offset + size > stream->ahead_offset + stream->ahead_size) {
    uint64_t left = stream->spool.size - offset;
    size_t wanted = knn_max(size, left < READ_AHEAD ? (size_t)left : READ_AHEAD);
    stream->ahead_size = 0;
    if (!knn_reserve(ctx, &stream->ahead, &stream->ahead_capacity, wanted, 1) ||
        !knn_spool_read(ctx, &stream->spool, offset, stream->ahead, wanted))
      return NULL;
    stream->ahead_offset = offset;
    stream->ahead_size = wanted;
  }
  stream->offset += size;
  return stream->ahead + (offset - stream->ahead_offset);
}

knn_list_view knn_stream_read(knn_context *ctx, knn_stream *stream) {
  const uint32_t *header = take(ctx, stream, sizeof *header);
  uint32_t count = header ? *header : 0;
  const knn_neighbour *items = count ? take(ctx, stream, count * sizeof *items) : NULL;
  return (knn_list_view){items, items ? count : 0};
}

void knn_stream_replace(knn_context *ctx, knn_stream *stream, knn_stream *next) {
  knn_stream_free(ctx, stream);
  *stream = *next;
  *next = (knn_stream){0};
}

void knn_stream_free(knn_context *ctx, knn_stream *stream) {
  knn_spool_free(ctx, &stream->spool);
  knn_free(stream->ahead);
  *stream = (knn_stream){0};
}
