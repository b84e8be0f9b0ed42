/* Reading a search's source: into its corpus, or measuring each row as it streams by. */
#ifndef KNN_SQLITE_SEARCH_READER_H
#define KNN_SQLITE_SEARCH_READER_H

#include "sqlite/search_run.h"

/* Fills the run's corpus, which is new. Once its vectors would exceed `patience` bytes, gives up
 * keeping them if it can, and fills in the run's answer instead; the corpus is then not `loaded`.
 * It cannot under NPsim, or for an id unless an ordinary table has exactly that one. */
bool knn_search_read(knn_search_run *run, knn_source *source, sqlite3_value *point,
                     uint64_t patience);

#endif
