/* A table or view as a source: which columns are its id and vector, and the query that reads them
 * in the right order. */
#ifndef KNN_SQLITE_NAMED_SOURCE_H
#define KNN_SQLITE_NAMED_SOURCE_H

#include "sqlite/source.h"

/* Fills in a source's kind, names and statement from the `count` parts of its name. */
bool knn_named_source_open(knn_job *job, knn_source *source, const char *const *parts, int count,
                           const char *group_by);

/* Least promising first. */
typedef enum knn_prospect {
  KNN_NO_VECTORS,
  KNN_EMPTY_BLOB_COLUMN,
  KNN_HAS_VECTORS /* BLOBs or JSON arrays, outside its key */
} knn_prospect;

knn_prospect knn_table_prospect(knn_job *job, const char *schema, const char *name);

#endif
