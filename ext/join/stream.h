/* Neighbour lists of consecutive rows, written once and read back in order. They wait in a spool
 * between passes, so they need no memory however long they are. */
#ifndef KNN_JOIN_STREAM_H
#define KNN_JOIN_STREAM_H

#include "base/nearest.h"
#include "base/shelf.h"

/* All zero is empty. */
typedef struct knn_stream {
  knn_shelf shelf;
  uint64_t offset; /* of the next list to read; set it back to read again */
} knn_stream;

typedef struct knn_list_view {
  const knn_neighbour *items;
  uint32_t count;
} knn_list_view;

bool knn_stream_write(knn_context *ctx, knn_stream *stream, knn_list_view list);

/* The next list, valid until the next read. Past the end, or on an error, it is empty. */
knn_list_view knn_stream_read(knn_context *ctx, knn_stream *stream);

/* Frees `stream` and puts `next` in its place, leaving `next` empty. */
void knn_stream_replace(knn_context *ctx, knn_stream *stream, knn_stream *next);

void knn_stream_free(knn_context *ctx, knn_stream *stream);

#endif
