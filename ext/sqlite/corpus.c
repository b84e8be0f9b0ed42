#include "sqlite/corpus.h"

#include "base/memory.h"
#include "sqlite/host.h"

static knn_collation id_collation(knn_job *job, const knn_source *source) {
  knn_origin origin = {source->schema, source->table, source->id_column};
  const char *name = NULL;
  if (source->kind == KNN_SOURCE_TABLE || knn_source_origin(job, source, KNN_ID_INDEX, &origin))
    sqlite3_table_column_metadata(job->connection->db, origin.schema, origin.table, origin.column,
                                  NULL, &name, NULL, NULL, NULL);
  knn_collation collation = knn_collation_named(name);
  return collation == KNN_OTHER_COLLATION ? KNN_BINARY : collation;
}

knn_corpus *knn_corpus_new(knn_job *job, const knn_source *source, const knn_settings *settings) {
  knn_corpus *corpus = knn_alloc(&job->ctx, 1, sizeof *corpus);
  if (!corpus) return NULL;
  *corpus = (knn_corpus){.users = 1, .settings = *settings, .collation = id_collation(job, source)};
  if (knn_job_copy(job, &corpus->text, source->text)) return corpus;
  knn_corpus_release(corpus);
  return NULL;
}

bool knn_corpus_suits(const knn_corpus *corpus, const char *text, const knn_settings *settings) {
  const knn_settings *own = &corpus->settings;
  return !strcmp(corpus->text, text) && own->engine.metric == settings->engine.metric &&
         knn_given(own, KNN_OPTION_TYPE) == knn_given(settings, KNN_OPTION_TYPE) &&
         own->type == settings->type && own->dimensions == settings->dimensions &&
         own->engine.theta == settings->engine.theta &&
         own->engine.intervals == settings->engine.intervals &&
         !strcmp(own->group_by, settings->group_by);
}

bool knn_corpus_fits(const knn_corpus *corpus, uint64_t memory) {
  const knn_snapshot *snapshot = &corpus->dataset.snapshot;
  return (uint64_t)snapshot->count * knn_shape_bytes(snapshot->shape) <= memory / 2;
}

/* The very id if it is there; else one that affinity or the collation makes equal to it. */
static uint32_t find_in(knn_job *job, knn_id_finder *finder, knn_ids *ids, const knn_value *id,
                        knn_collation collation, bool loosely) {
  uint32_t position = KNN_NO_ROW;
  if (!loosely) return knn_id_position(job, finder, ids, id, &position) ? position : KNN_NO_ROW;
  knn_positions matches = {0};
  knn_value wanted = *id;
  if ((ids->types >> SQLITE_TEXT & 1 || knn_value_to_number(job, &wanted)) &&
      knn_id_matches(job, finder, ids, &wanted, collation, &matches) && matches.count == 1)
    position = matches.items[0];
  knn_free(matches.items);
  return position;
}

bool knn_corpus_find(knn_job *job, knn_corpus *corpus, const knn_value *id, uint32_t *position) {
  knn_dataset *data = &corpus->dataset;
  for (int loosely = 0; loosely < 2 && knn_ok(&job->ctx); loosely++) {
    *position = find_in(job, &data->finder, &data->ids, id, corpus->collation, loosely);
    if (*position != KNN_NO_ROW) return true;
    if (knn_ok(&job->ctx) && find_in(job, &corpus->skipped_finder, &data->skipped, id,
                                     corpus->collation, loosely) != KNN_NO_ROW)
      return true;
  }
  if (!knn_ok(&job->ctx)) { /* either may be half built */
    knn_id_finder_free(&job->ctx, &data->finder);
    knn_id_finder_free(&job->ctx, &corpus->skipped_finder);
  }
  return false;
}

void knn_corpus_release(knn_corpus *corpus) {
  if (!corpus || --corpus->users) return;
  knn_context ctx; /* closing a file needs no job */
  knn_context_init(&ctx, &knn_sqlite_host, NULL, 1, 0);
  knn_searcher_free(&corpus->searcher);
  knn_id_finder_free(&ctx, &corpus->skipped_finder);
  knn_dataset_free(&ctx, &corpus->dataset);
  sqlite3_free(corpus->text);
  knn_free(corpus);
}
