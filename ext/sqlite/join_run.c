#include "sqlite/join_run.h"

#include "base/system.h"
#include "sqlite/twins.h"

/* One that holds every value of both. Bits never meet another type, since the metric decides. */
static knn_type common_type(knn_type a, knn_type b) {
  if (a == b) return a;
  return a == KNN_F64 || b == KNN_F64 ? KNN_F64 : KNN_F32;
}

/* S goes first, so that it is the one to stay in memory if only one can. */
static bool load_datasets(knn_join_run *run, knn_source *r, knn_source *s) {
  knn_job *job = &run->job;
  knn_type type = common_type(r->shape.type, s->shape.type);
  knn_groups *groups = &run->groups;
  run->s->snapshot.narrowed = type == KNN_F32;
  bool loaded = knn_groups_start(job, groups, r, s) &&
                knn_dataset_load(job, run->s, s, &run->settings, type, groups);
  if (loaded && r != s) {
    if (!r->shape.dimensions) r->shape.dimensions = s->shape.dimensions;
    run->r->snapshot.narrowed = run->s->snapshot.narrowed;
    loaded = knn_dataset_load(job, run->r, r, &run->settings, type, groups) &&
             (run->r->snapshot.narrowed || knn_snapshot_widen(&job->ctx, &run->s->snapshot));
  }
  if (!run->keep_groups) knn_groups_free(&job->ctx, groups);
  if (loaded && run->r->ids.count && run->s->ids.count &&
      r->shape.dimensions != s->shape.dimensions)
    return knn_source_refuse(job, r, "found %zu dimensions, but source %s has %zu",
                             r->shape.dimensions, s->label.text, s->shape.dimensions);
  return loaded;
}

static bool load_sources(knn_join_run *run, knn_source sources[2], const char *r_text,
                         const char *s_text) {
  knn_job *job = &run->job;
  knn_source *r = &sources[0];
  knn_source *s = strcmp(r_text, s_text) ? &sources[1] : r;
  if (!knn_source_open(job, r, r_text, &run->settings) ||
      (s != r && !knn_source_open(job, s, s_text, &run->settings)))
    return false;
  if (knn_source_same(r, s)) s = r;
  run->r = &run->datasets[0];
  run->s = &run->datasets[s != r];
  knn_kinship kinship = knn_kinship_of(job, r, s);
  return load_datasets(run, r, s) &&
         knn_twins_find(job, &run->settings, kinship, run->r, run->s, &run->twins);
}

void knn_join_run_publish(knn_join_run *run, double started) {
  run->report.seconds += knn_now() - started;
  run->job.connection->latest = run->report;
}

bool knn_join_run_load(knn_join_run *run, const char *r, const char *s) {
  double started = knn_now();
  const knn_options *options = &run->settings.engine;
  knn_settings_apply(&run->job, &run->settings);
  knn_source sources[2] = {{0}};
  bool loaded = load_sources(run, sources, r, s);
  knn_source_close(&sources[0]);
  knn_source_close(&sources[1]);
  if (!loaded) return false;
  run->report = (knn_report){
      .engine = {.strategy = options->strategy, .kernel = options->kernel, .recall = 1},
      .threads = run->job.ctx.threads,
      .r_rows = run->r->ids.count,
      .s_rows = run->s->ids.count,
      .skipped = run->datasets[0].skipped.count + run->datasets[1].skipped.count,
      .dimensions = run->r->snapshot.shape.dimensions};
  knn_join_run_publish(run, started);
  return true;
}

static void close_join(knn_join_run *run) {
  knn_join_close(run->join);
  run->join = NULL;
}

const knn_batch *knn_join_run_next(knn_join_run *run) {
  knn_context *ctx = &run->job.ctx;
  if (!run->settings.engine.k || !run->s->ids.count || run->done == run->r->ids.count) {
    close_join(run);
    return NULL;
  }
  double started = knn_now();
  if (!run->join) {
    if (run->settings.progress) knn_progress_start(&ctx->progress);
    run->join = knn_join_open(ctx, &run->settings.engine, &run->r->snapshot, &run->s->snapshot,
                              run->twins.size ? &run->twins : NULL);
  }
  const knn_batch *batch = run->join && knn_poll(ctx, 0) ? knn_join_next(run->join) : NULL;
  run->done = batch ? batch->first + batch->count : run->r->ids.count;
  if (run->done == run->r->ids.count) knn_progress_finish(&ctx->progress, knn_ok(ctx));
  if (run->join) run->report.engine = *knn_join_stats(run->join);
  knn_join_run_publish(run, started);
  return batch;
}

void knn_join_run_rewind(knn_join_run *run) {
  close_join(run);
  run->done = 0;
}

void knn_join_run_end(knn_join_run *run) {
  knn_context *ctx = &run->job.ctx;
  close_join(run);
  knn_groups_free(ctx, &run->groups);
  knn_spool_free(ctx, &run->twins);
  knn_dataset_free(ctx, &run->datasets[0]);
  knn_dataset_free(ctx, &run->datasets[1]);
  knn_job_end(&run->job);
}
