/* The header of NumPy's .npy format, versions 1 to 3. */
#ifndef KNN_FORMAT_NPY_H
#define KNN_FORMAT_NPY_H

#include "format/layout.h"

#define KNN_NPY_SIGNATURE "\x93NUMPY"

/* `head` is `size` bytes that begin with the signature, and then a zero byte. */
bool knn_npy_parse(knn_context *ctx, knn_layout *layout, const uint8_t *head, size_t size);

#endif
