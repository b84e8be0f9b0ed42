/* What a connection remembers from one search to the next: the corpora of ordinary tables, and the
 * table that a search with no S means. Each lasts until its schema changes. A view, a query or a
 * virtual table can change with no write at all, so none is kept. */
#ifndef KNN_SQLITE_CACHE_H
#define KNN_SQLITE_CACHE_H

#include "sqlite/corpus.h"
#include "sqlite/watch.h"

/* The corpus for that source, loaded or not, if one is kept and still true. Retain it to use it. */
knn_corpus *knn_cache_find(knn_job *job, const char *text, const knn_settings *settings);

/* Keeps a corpus that has just been read from `source`, in place of any like it. Takes over the
 * watch, which was started before the reading. */
void knn_cache_keep(knn_job *job, knn_corpus *corpus, const knn_source *source, knn_watch *watch);

/* Drops the corpora used longest ago until all but `spared` fit in `memory`. */
void knn_cache_trim(knn_connection *connection, const knn_corpus *spared, uint64_t memory);

bool knn_cache_is_empty(const knn_connection *connection);

/* knn_only_vector_table(), remembered. From sqlite3_malloc(). */
char *knn_cache_default_source(knn_job *job);

/* Call it in the xDisconnect of each table that uses the cache. */
void knn_cache_clear(knn_connection *connection);

#endif
