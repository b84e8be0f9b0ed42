/* An ordinary file, opened for reading at any offset. */
#ifndef KNN_FORMAT_INPUT_H
#define KNN_FORMAT_INPUT_H

#include "base/context.h"

typedef struct knn_input {
  int descriptor;
  uint64_t size;
} knn_input;

/* `path` is UTF-8. Close the input even if this fails. */
bool knn_input_open(knn_context *ctx, knn_input *input, const char *path);

/* Fails unless all `size` bytes are there. */
bool knn_input_read(knn_context *ctx, const knn_input *input, uint64_t offset, void *bytes,
                    size_t size);

void knn_input_close(knn_input *input);

#endif
