#include "sqlite/graph_current.h"

#include "sqlite/graph_source.h"
#include "sqlite/graph_store.h"
#include "sqlite/graph_triggers.h"

static void drop_draft(knn_graph *graph) {
  knn_draft_release(graph->draft);
  graph->draft = NULL;
}

void knn_graph_forget(knn_graph *graph) {
  drop_draft(graph);
  knn_store_close(graph);
  knn_graph_close_source(graph);
  sqlite3_finalize(graph->state_query);
  sqlite3_finalize(graph->token_query);
  graph->state_query = graph->token_query = NULL;
  knn_watch_end(&graph->quiet);
  graph->known = graph->watched = graph->has_token = false;
}

/* The schema's own version repeats after a rollback. SQLite's count of how often it had to prepare
 * a statement again does not. */
static bool notice_schema(knn_job *job, knn_graph *graph) {
  if (!graph->schema_probe)
    graph->schema_probe =
        knn_job_prepare(job, "SELECT 1 FROM \"%w\".sqlite_master WHERE 0", graph->schema);
  knn_job_step(job, graph->schema_probe);
  sqlite3_reset(graph->schema_probe);
  if (!knn_ok(&job->ctx)) return false;
  if (sqlite3_stmt_status(graph->schema_probe, SQLITE_STMTSTATUS_REPREPARE, 1) || !graph->known)
    knn_graph_forget(graph);
  return true;
}

static bool notice_data(knn_job *job, knn_graph *graph) {
  bool had_token = graph->has_token;
  int64_t token = graph->token;
  if (!knn_triggers_read_token(job, graph)) return false;
  if (!had_token || !graph->has_token || token != graph->token) drop_draft(graph);
  return true;
}

bool knn_graph_look(knn_job *job, knn_graph *graph) {
  if (knn_watch_check(job, &graph->quiet) == KNN_UNCHANGED) return true;
  knn_watch_end(&graph->quiet);
  if (!notice_schema(job, graph)) return false;
  int64_t rows = graph->state.rows;
  if (graph->known)
    knn_shadow_read_state(job, graph, false);
  else
    graph->known = knn_shadow_verify(job, graph) && knn_graph_open_source(job, graph) &&
                   knn_triggers_inspect(job, graph);
  if (!knn_ok(&job->ctx) || !notice_data(job, graph)) return false;
  if (rows != graph->state.rows) drop_draft(graph);
  knn_watch_start(job, &graph->quiet, graph->schema);
  return knn_ok(&job->ctx);
}

bool knn_graph_catch_up(knn_job *job, knn_graph *graph, knn_draft_aim aim) {
  if (!knn_graph_look(job, graph)) return false;
  if (graph->draft && !knn_ok(&knn_draft_job(graph->draft)->ctx)) drop_draft(graph);
  if (graph->draft || knn_graph_is_clean(graph)) return true;
  graph->draft = knn_draft_make(job, graph, aim);
  return graph->draft;
}
