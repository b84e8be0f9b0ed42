#include "sqlite/clusters_table.h"

#include "base/memory.h"
#include "base/system.h"
#include "join/clusters.h"
#include "sqlite/join_run.h"
#include "sqlite/lookup.h"
#include "sqlite/span_cursor.h"

enum { COLUMN_S_ID, COLUMN_CLUSTER, COLUMN_COUNT };
enum { ARGUMENT_S, ARGUMENT_RADIUS, ARGUMENT_OPTIONS, ARGUMENT_COUNT };

typedef struct clusters_work {
  knn_join_run run;      /* only to load S; its ids then gain those of the skipped rows */
  uint32_t *firsts;      /* of each row's cluster */
  uint32_t *by_cluster;  /* the rows, sorted when a cluster is first looked up */
  knn_positions matches; /* of the current look-up */
  knn_positions members;
} clusters_work;

static int clusters_plan(sqlite3_vtab *vtab, sqlite3_index_info *plan) {
  int code = knn_table_plan(vtab, plan);
  if (code == SQLITE_OK && !knn_lookup_plan(plan, COLUMN_S_ID))
    knn_lookup_plan(plan, COLUMN_CLUSTER);
  return code;
}

static void free_work(void *memory) {
  clusters_work *work = memory;
  knn_free(work->firsts);
  knn_free(work->by_cluster);
  knn_free(work->matches.items);
  knn_free(work->members.items);
  knn_join_run_end(&work->run);
  sqlite3_free(work);
}

/* Each is a cluster of its own, so that keeping one row per cluster loses none of them. */
static void add_skipped_rows(knn_context *ctx, knn_dataset *s, uint32_t *firsts) {
  knn_value id;
  for (size_t i = 0; i < s->skipped.count && knn_poll_now_and_then(ctx, i); i++) {
    firsts[s->ids.count] = (uint32_t)s->ids.count;
    if (knn_ids_get(ctx, &s->skipped, i, &id)) knn_ids_add(ctx, &s->ids, &id);
  }
}

static void find_clusters(clusters_work *work) {
  knn_join_run *run = &work->run;
  knn_context *ctx = &run->job.ctx;
  knn_dataset *s = run->s;
  if (s->skipped.count > KNN_MAX_ROWS - s->ids.count) {
    knn_fail(ctx, KNN_INVALID, "a source can have at most %u rows", KNN_MAX_ROWS);
    return;
  }
  double started = knn_now();
  if (run->settings.progress) knn_progress_start(&ctx->progress);
  work->firsts = knn_alloc(ctx, s->ids.count + s->skipped.count, sizeof *work->firsts);
  if (work->firsts && s->ids.count)
    knn_clusters_find(ctx, &run->settings.engine, &s->snapshot, work->firsts, &run->report.engine);
  knn_progress_finish(&ctx->progress, knn_ok(ctx));
  knn_snapshot_free(ctx, &s->snapshot);
  add_skipped_rows(ctx, s, work->firsts);
  knn_join_run_publish(run, started);
}

static clusters_work *start_work(const knn_cursor *cursor) {
  clusters_work *work = sqlite3_malloc(sizeof *work);
  if (!work) return NULL;
  *work = (clusters_work){.run.settings = knn_default_settings()};
  knn_job *job = &work->run.job;
  knn_settings *settings = &work->run.settings;
  knn_job_start(job, knn_cursor_table(cursor)->connection, knn_clusters_function.name);
  const char *text = knn_text_argument(job, cursor->arguments[ARGUMENT_S], "source S");
  if (text && knn_settings_set_radius(job, settings, cursor->arguments[ARGUMENT_RADIUS]) &&
      knn_settings_read(job, settings, KNN_FOR_CLUSTERS, cursor->arguments[ARGUMENT_OPTIONS]) &&
      knn_join_run_load(&work->run, text, text))
    find_clusters(work);
  return work;
}

/* Lists the rows of the clusters that the matches begin. */
static bool list_members(clusters_work *work, knn_span all) {
  knn_context *ctx = &work->run.job.ctx;
  if (!work->by_cluster) work->by_cluster = knn_sort_by_key(ctx, all, work->firsts);
  all.order = work->by_cluster;
  knn_positions *members = &work->members;
  members->count = 0;
  for (size_t i = 0; i < work->matches.count && knn_ok(ctx); i++) {
    uint64_t first = work->matches.items[i];
    size_t from = knn_count_below(all, work->firsts, first);
    size_t count = knn_count_below(all, work->firsts, first + 1) - from;
    if (!count || !knn_reserve(ctx, &members->items, &members->capacity, members->count + count,
                               sizeof *members->items))
      continue;
    memcpy(members->items + members->count, all.order + from, count * sizeof *members->items);
    members->count += count;
  }
  return knn_ok(ctx);
}

static knn_span wanted_rows(clusters_work *work, int plan, sqlite3_value *id) {
  knn_job *job = &work->run.job;
  knn_dataset *s = work->run.s;
  knn_span all = {NULL, 0, s->ids.count};
  int column = knn_lookup_column(plan);
  if (column < 0) return all;
  knn_value wanted;
  if (!knn_value_read(job, id, &wanted) ||
      !knn_id_matches(job, &s->finder, &s->ids, &wanted, knn_lookup_collation(plan),
                      &work->matches) ||
      (column == COLUMN_CLUSTER && !list_members(work, all)))
    return (knn_span){0};
  const knn_positions *found = column == COLUMN_CLUSTER ? &work->members : &work->matches;
  return (knn_span){found->items, 0, found->count};
}

static int clusters_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count,
                           sqlite3_value **values) {
  (void)unused;
  knn_span_cursor *cursor = (knn_span_cursor *)base;
  cursor->rest.count = 0;
  int code = knn_cursor_bind(&cursor->base, plan, values);
  if (code != SQLITE_OK) return code;
  if (!cursor->base.work) cursor->base.work = start_work(&cursor->base);
  clusters_work *work = cursor->base.work;
  if (!work) return SQLITE_NOMEM;
  if (knn_ok(&work->run.job.ctx)) cursor->rest = wanted_rows(work, plan, values[count - 1]);
  return knn_cursor_result(&cursor->base, &work->run.job);
}

static int clusters_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column) {
  const knn_span_cursor *cursor = (knn_span_cursor *)base;
  clusters_work *work = cursor->base.work;
  uint32_t row = knn_span_row(cursor->rest, 0);
  if (column >= COLUMN_COUNT)
    knn_cursor_echo(&cursor->base, call, column);
  else
    knn_ids_result(&work->run.job.ctx, &work->run.s->ids,
                   column == COLUMN_CLUSTER ? work->firsts[row] : row, call);
  return knn_cursor_result(&cursor->base, &work->run.job);
}

const knn_table_function knn_clusters_function = {
    .name = "knn_clusters",
    .usage = "knn_clusters(S, radius [, options])",
    .schema = "CREATE TABLE x(s_id, cluster, knn_s HIDDEN, knn_radius HIDDEN, knn_options HIDDEN)",
    .columns = COLUMN_COUNT,
    .arguments = ARGUMENT_COUNT,
    .required = ARGUMENT_OPTIONS,
    .cursor_size = sizeof(knn_span_cursor),
    .free_work = free_work,
    .module = {KNN_TABLE_METHODS, KNN_SPAN_METHODS, .xBestIndex = clusters_plan,
               .xFilter = clusters_filter, .xColumn = clusters_column}};
