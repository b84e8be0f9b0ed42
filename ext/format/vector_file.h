/* Reads the rows of a vector file, holding only a few of them at a time. */
#ifndef KNN_FORMAT_VECTOR_FILE_H
#define KNN_FORMAT_VECTOR_FILE_H

#include "format/layout.h"

typedef struct knn_vector_file knn_vector_file;

/* `path` is UTF-8. Rows will be given as `type`. A file of the wrong length is refused here. */
knn_vector_file *knn_vector_file_open(knn_context *ctx, const char *path, knn_type type);

uint64_t knn_vector_file_rows(const knn_vector_file *file);
knn_shape knn_vector_file_shape(const knn_vector_file *file);

/* The vector of row `id`, valid until the next call. Any order works; rising ids are fastest. */
const void *knn_vector_file_read(knn_context *ctx, knn_vector_file *file, uint64_t id);

void knn_vector_file_close(knn_vector_file *file);

#endif
