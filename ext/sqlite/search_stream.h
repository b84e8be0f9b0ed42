/* A search of an ordinary table that measures each row as it is read, and keeps no vector. */
#ifndef KNN_SQLITE_SEARCH_STREAM_H
#define KNN_SQLITE_SEARCH_STREAM_H

#include "sqlite/search_run.h"

/* Fills in the run's answer, and the ids and size of its corpus, which is new. Any metric but
 * NPsim. Returns false with no error, having done nothing, for an id that no row has exactly. */
bool knn_search_stream(knn_search_run *run, knn_source *source, knn_groups *groups,
                       sqlite3_value *point);

#endif
