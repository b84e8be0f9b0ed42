#include "sqlite/cache.h"

#include "base/memory.h"
#include "sqlite/default_source.h"

#define MOST_ENTRIES 16

typedef struct entry {
  knn_corpus *corpus;
  knn_watch watch;
  bool attached;
} entry;

struct knn_cache {
  entry entries[MOST_ENTRIES]; /* the latest used comes first */
  size_t count;
  char *default_source;
  knn_watch default_watch;
};

static knn_cache *cache_of(knn_job *job) {
  knn_connection *connection = job->connection;
  if (!connection->cache) connection->cache = knn_alloc(&job->ctx, 1, sizeof(knn_cache));
  return connection->cache;
}

static entry take_out(knn_cache *cache, size_t i) {
  entry taken = cache->entries[i];
  memmove(&cache->entries[i], &cache->entries[i + 1], (--cache->count - i) * sizeof taken);
  return taken;
}

static void drop(entry dropped) {
  knn_corpus_release(dropped.corpus);
  knn_watch_end(&dropped.watch);
}

static void put_first(knn_cache *cache, entry added) {
  if (cache->count == MOST_ENTRIES) drop(take_out(cache, MOST_ENTRIES - 1));
  memmove(&cache->entries[1], &cache->entries[0], cache->count++ * sizeof added);
  cache->entries[0] = added;
}

/* All zero if there is none. */
static entry take_suited(knn_cache *cache, const char *text, const knn_settings *settings) {
  for (size_t i = 0; i < cache->count; i++)
    if (knn_corpus_suits(cache->entries[i].corpus, text, settings)) return take_out(cache, i);
  return (entry){0};
}

/* A new table in any earlier schema can take the name of an attached one. */
static bool keeps_its_name(knn_job *job, const entry *kept) {
  if (!kept->attached) return true;
  knn_source source;
  bool same = knn_source_open(job, &source, kept->corpus->text, &kept->corpus->settings) &&
              !strcmp(source.schema, kept->watch.schema);
  knn_source_close(&source);
  return same;
}

knn_corpus *knn_cache_find(knn_job *job, const char *text, const knn_settings *settings) {
  knn_cache *cache = cache_of(job);
  if (!cache) return NULL;
  entry found = take_suited(cache, text, settings);
  knn_verdict verdict = knn_watch_check(job, &found.watch);
  if (verdict == KNN_CHANGED || knn_corpus_bytes(found.corpus) > job->ctx.memory ||
      !keeps_its_name(job, &found)) {
    drop(found);
    return NULL;
  }
  put_first(cache, found);
  return verdict == KNN_UNCHANGED ? found.corpus : NULL;
}

void knn_cache_keep(knn_job *job, knn_corpus *corpus, const knn_source *source, knn_watch *watch) {
  knn_cache *cache = cache_of(job);
  if (!cache) return;
  drop(take_suited(cache, corpus->text, &corpus->settings));
  bool attached = strcmp(source->schema, "main") != 0 && strcmp(source->schema, "temp") != 0;
  put_first(cache, (entry){knn_corpus_retain(corpus), *watch, attached});
  *watch = (knn_watch){0};
}

void knn_cache_trim(knn_connection *connection, const knn_corpus *spared, uint64_t memory) {
  knn_cache *cache = connection->cache;
  uint64_t kept = 0;
  for (size_t i = 0; cache && i < cache->count;) {
    const knn_corpus *corpus = cache->entries[i].corpus;
    uint64_t bytes = corpus == spared ? 0 : knn_corpus_bytes(corpus);
    if (kept + bytes > memory) {
      drop(take_out(cache, i));
    } else {
      kept += bytes;
      i++;
    }
  }
}

bool knn_cache_is_empty(const knn_connection *connection) {
  return !connection->cache || !connection->cache->count;
}

/* Only an answer from the main schema is kept, since that depends on no other. */
char *knn_cache_default_source(knn_job *job) {
  knn_cache *cache = cache_of(job);
  if (!cache) return NULL;
  if (knn_watch_check(job, &cache->default_watch) != KNN_UNCHANGED) {
    knn_watch_end(&cache->default_watch);
    knn_watch_start(job, &cache->default_watch, "main");
    bool in_main = false;
    sqlite3_free(cache->default_source);
    cache->default_source = knn_only_vector_table(job, &in_main);
    if (!cache->default_source || !in_main) knn_watch_end(&cache->default_watch);
  }
  char *copy = NULL;
  if (cache->default_source) knn_job_copy(job, &copy, cache->default_source);
  return copy;
}

void knn_cache_clear(knn_connection *connection) {
  knn_cache *cache = connection->cache;
  if (!cache) return;
  connection->cache = NULL;
  while (cache->count) drop(take_out(cache, 0));
  knn_watch_end(&cache->default_watch);
  sqlite3_free(cache->default_source);
  knn_free(cache);
}
