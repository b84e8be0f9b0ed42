#include "join/stream.h"

bool knn_stream_write(knn_context *ctx, knn_stream *stream, knn_list_view list) {
  return knn_spool_append(ctx, &stream->shelf.spool, &list.count, sizeof list.count) &&
         knn_spool_append(ctx, &stream->shelf.spool, list.items, list.count * sizeof *list.items);
}

static const void *take(knn_context *ctx, knn_stream *stream, size_t size) {
  if (stream->offset + size > stream->shelf.spool.size) return NULL;
  stream->offset += size;
  return knn_shelf_view(ctx, &stream->shelf, stream->offset - size, size);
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
  knn_shelf_free(ctx, &stream->shelf);
  *stream = (knn_stream){0};
}
