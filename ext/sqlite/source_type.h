/* The element type and size of a source's vectors, before any is read. */
#ifndef KNN_SQLITE_SOURCE_TYPE_H
#define KNN_SQLITE_SOURCE_TYPE_H

#include "sqlite/source.h"

/* Sets the source's shape: from the options, else its column's declaration, else f32. */
bool knn_source_find_shape(knn_job *job, knn_source *source, const knn_settings *settings);

#endif
