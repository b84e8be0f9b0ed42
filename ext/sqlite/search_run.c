#include "sqlite/search_run.h"

#include "base/memory.h"
#include "base/system.h"
#include "sqlite/cache.h"
#include "sqlite/search_reader.h"

#define SMALL_SOURCE ((size_t)8 << 20)

/* The job's context counts the spools of its corpus, and no others. */
static void hold(knn_search_run *run, knn_corpus *corpus) {
  knn_corpus_release(run->corpus);
  run->corpus = corpus;
  run->job.ctx.spooled = corpus ? corpus->spooled : 0;
}

static bool statement_is_writing(sqlite3 *db) {
  for (sqlite3_stmt *each = sqlite3_next_stmt(db, NULL); each; each = sqlite3_next_stmt(db, each))
    if (sqlite3_stmt_busy(each) && !sqlite3_stmt_readonly(each)) return true;
  return false;
}

/* How many bytes of vectors are worth keeping. Loading pays from the second search on, and a search
 * cannot tell whether more will follow. A statement must not see its own writes, though, and a
 * query can be costly to run again. */
static uint64_t patience_for(const knn_search_run *run, const knn_source *source,
                             const knn_corpus *earlier) {
  uint64_t memory = run->job.ctx.memory;
  if (statement_is_writing(run->job.connection->db)) return UINT64_MAX;
  if (source->kind == KNN_SOURCE_TABLE)
    return earlier && knn_corpus_fits(earlier, memory) ? UINT64_MAX : 0;
  return earlier ? UINT64_MAX : knn_min(SMALL_SOURCE, memory / 2);
}

/* Gives the run a new corpus: a loaded one, or else the answer too. */
static void read_source(knn_search_run *run, knn_source *source, const knn_corpus *earlier,
                        sqlite3_value *point) {
  knn_job *job = &run->job;
  uint64_t patience = patience_for(run, source, earlier);
  hold(run, knn_corpus_new(job, source, &run->settings));
  if (!run->corpus) return;
  knn_watch watch = {0};
  bool lasting = source->kind == KNN_SOURCE_TABLE && knn_watch_start(job, &watch, source->schema);
  knn_rows rows;
  if (knn_search_read(run, source, point, patience) && lasting &&
      knn_snapshot_rows(&run->corpus->dataset.snapshot, &rows))
    knn_cache_keep(job, run->corpus, source, &watch);
  knn_watch_end(&watch);
}

static bool obtain_corpus(knn_search_run *run, const char *text, sqlite3_value *point) {
  knn_job *job = &run->job;
  knn_corpus *earlier = run->corpus;
  if (earlier && !knn_corpus_suits(earlier, text, &run->settings)) earlier = NULL;
  if (!earlier || !earlier->loaded) {
    knn_corpus *cached = knn_cache_find(job, text, &run->settings);
    if (cached) earlier = cached;
  }
  hold(run, earlier ? knn_corpus_retain(earlier) : NULL);
  if (earlier && earlier->loaded) return true;
  knn_source source = {0};
  if (knn_ok(&job->ctx) && knn_source_open(job, &source, text, &run->settings))
    read_source(run, &source, earlier, point);
  knn_source_close(&source);
  return knn_ok(&job->ctx);
}

static bool fetch_named_row(knn_search_run *run) {
  knn_job *job = &run->job;
  knn_point *point = &run->point;
  const knn_snapshot *s = &run->corpus->dataset.snapshot;
  if (!knn_corpus_find(job, run->corpus, &point->value, &point->row)) {
    knn_value text = knn_text_value(run->corpus->text, strlen(run->corpus->text));
    return knn_refuse(job, "source %s: no row has id %s", knn_value_literal(&text).text,
                      knn_value_literal(&point->value).text);
  }
  if (point->row == KNN_NO_ROW) return true;
  size_t size = knn_shape_bytes(s->shape);
  uint32_t *group = &point->query.group;
  void *room = knn_point_room(job, point, s->shape);
  return room && knn_spool_read(&job->ctx, &s->vectors, (uint64_t)point->row * size, room, size) &&
         (!s->groups.size ||
          knn_spool_read(&job->ctx, &s->groups, (uint64_t)point->row * sizeof *group, group,
                         sizeof *group));
}

static bool search_loaded(knn_search_run *run, sqlite3_value *argument) {
  knn_job *job = &run->job;
  knn_context *ctx = &job->ctx;
  knn_corpus *corpus = run->corpus;
  knn_snapshot *s = &corpus->dataset.snapshot;
  const knn_options *options = &run->settings.engine;
  knn_value first_id = {.type = SQLITE_NULL};
  if ((s->count && !knn_ids_get(ctx, &corpus->dataset.ids, 0, &first_id)) ||
      !knn_point_read(job, &run->point, argument, &run->settings, s->shape, &first_id) ||
      (run->point.is_id && !fetch_named_row(run)))
    return false;
  size_t limit = knn_min(options->k, s->count);
  if (!limit || !run->point.query.vector) return true;
  if (!knn_reserve(ctx, &run->answer.items, &run->answer_capacity, limit, sizeof(knn_neighbour)) ||
      (options->metric == KNN_NPSIM &&
       !knn_reserve(ctx, &run->similarities, &run->similarities_capacity, limit, sizeof(double))))
    return false;
  run->answer = knn_nearest_start(options, run->point.row, run->answer.items, limit);
  return knn_searcher_run(ctx, &corpus->searcher, s, knn_left(ctx->memory, ctx->spooled),
                          &run->point.query, &run->answer, run->similarities);
}

/* The point's reader has compared sizes with the first id, but BLOB ids can differ in size. */
static bool check_guess(knn_search_run *run) {
  uint32_t position;
  const knn_dataset *dataset = &run->corpus->dataset;
  return !knn_point_is_guess(&run->point, &run->settings) ||
         !((dataset->ids.types | dataset->skipped.types) >> SQLITE_BLOB & 1) ||
         !knn_corpus_find(&run->job, run->corpus, &run->point.value, &position) ||
         knn_point_refuse_guess(&run->job, &run->point);
}

static void publish(const knn_search_run *run, double started) {
  const knn_dataset *dataset = &run->corpus->dataset;
  bool asked = run->point.query.vector;
  run->job.connection->latest =
      (knn_report){.engine = {.strategy = KNN_EXACT,
                              .kernel = run->point.query.kernel->id,
                              .pairs = asked && run->settings.engine.k ? dataset->ids.count : 0,
                              .recall = 1},
                   .threads = run->corpus->loaded ? run->job.ctx.threads : 1,
                   .r_rows = asked,
                   .s_rows = dataset->ids.count,
                   .skipped = dataset->skipped.count + (!asked && !run->point.is_id),
                   .dimensions = dataset->snapshot.shape.dimensions,
                   .seconds = knn_now() - started};
}

bool knn_search_run_answer(knn_search_run *run, const char *source, sqlite3_value *point) {
  double started = knn_now();
  knn_context *ctx = &run->job.ctx;
  knn_options *options = &run->settings.engine;
  options->twin_rule = run->settings.self ? KNN_TWIN_FIRST : KNN_TWIN_EXCLUDED;
  /* Asking the system for its limits takes longer than streaming a small table does. */
  if (!knn_cache_is_empty(run->job.connection) || run->corpus || run->settings.memory)
    knn_settings_apply(&run->job, &run->settings);
  run->answer.count = 0;
  run->point.query.kernel = knn_kernel_pick(ctx, options->kernel, 0);
  if (!run->point.query.kernel || !obtain_corpus(run, source, point)) return false;
  knn_corpus *corpus = run->corpus;
  if ((!corpus->loaded || search_loaded(run, point)) && check_guess(run)) publish(run, started);
  corpus->spooled = ctx->spooled;
  knn_cache_trim(run->job.connection, corpus, knn_left(ctx->memory, knn_corpus_bytes(corpus)));
  return knn_ok(ctx);
}

void knn_search_run_end(knn_search_run *run) {
  hold(run, NULL);
  knn_point_free(&run->point);
  knn_free(run->answer.items);
  knn_free(run->similarities);
  knn_job_end(&run->job);
}
