/* A source as single-point searches see it, shared by cursors and the connection's cache. */
#ifndef KNN_SQLITE_CORPUS_H
#define KNN_SQLITE_CORPUS_H

#include "join/searcher.h"
#include "sqlite/dataset.h"

typedef struct knn_corpus {
  int users;
  char *text;
  knn_settings settings;
  knn_collation collation; /* of the ids */
  bool loaded;             /* if not, the rows streamed by and only their ids were kept */
  knn_dataset dataset;
  knn_id_finder skipped_finder;
  knn_searcher searcher;
  uint64_t spooled; /* its part of a context's; a job that uses the corpus takes that over */
} knn_corpus;

/* An empty one, whose one user is the caller. */
knn_corpus *knn_corpus_new(knn_job *job, const knn_source *source, const knn_settings *settings);

/* Whether it is what that source would be under those options. */
bool knn_corpus_suits(const knn_corpus *corpus, const char *text, const knn_settings *settings);

static inline uint64_t knn_corpus_bytes(const knn_corpus *corpus) {
  return corpus->spooled + knn_searcher_bytes(&corpus->searcher);
}

/* Whether its vectors, loaded or not, can stay in a budget of `memory`. */
bool knn_corpus_fits(const knn_corpus *corpus, uint64_t memory);

/* Finds an id as `WHERE id = ?` would. A row that takes no part is found at KNN_NO_ROW. */
bool knn_corpus_find(knn_job *job, knn_corpus *corpus, const knn_value *id, uint32_t *position);

static inline knn_corpus *knn_corpus_retain(knn_corpus *corpus) {
  corpus->users++;
  return corpus;
}

/* Safe on NULL. */
void knn_corpus_release(knn_corpus *corpus);

#endif
