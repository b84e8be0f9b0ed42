/* The table that a search means when it names no S. */
#ifndef KNN_SQLITE_DEFAULT_SOURCE_H
#define KNN_SQLITE_DEFAULT_SOURCE_H

#include "sqlite/job.h"

/* The only ordinary table with a vector column, as the text of a source, from sqlite3_malloc().
 * Other schemas count only if the main one has none. */
char *knn_only_vector_table(knn_job *job, bool *in_main);

#endif
