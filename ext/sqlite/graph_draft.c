#include "sqlite/graph_draft.h"

#include "base/memory.h"
#include "sqlite/graph_diff.h"
#include "sqlite/graph_patch.h"

static bool join_all(knn_draft *draft) {
  knn_results *results = &draft->results;
  for (const knn_batch *batch; (batch = knn_join_run_next(&results->run));)
    for (size_t i = 0; i < batch->count && knn_poll_now_and_then(&results->run.job.ctx, i); i++)
      knn_results_keep(results, knn_batch_list(batch, i), batch->lengths[i]);
  /* With k = 0 there are no batches. */
  while (results->kept < results->run.r->ids.count && knn_results_keep(results, NULL, 0)) {
  }
  return knn_ok(&results->run.job.ctx);
}

static bool fill_draft(knn_draft *draft, knn_graph *graph, knn_draft_aim aim) {
  knn_join_run *run = &draft->results.run;
  run->settings = graph->settings;
  run->settings.progress &= aim == KNN_DRAFT_SAVE;
  run->keep_groups = true;
  bool stored = graph->state.rows >= 0;
  if (!knn_join_run_load(run, graph->source_text, graph->source_text) ||
      !knn_diff_fingerprint(draft) || (stored && !knn_diff_compare(draft, graph)))
    return false;
  if (draft->unchanged || aim == KNN_DRAFT_COMPARE) return true;
  if (stored && !knn_patch_lists(draft, graph)) return false;
  return draft->patched || join_all(draft);
}

knn_draft *knn_draft_make(knn_job *job, knn_graph *graph, knn_draft_aim aim) {
  knn_draft *draft = knn_alloc(&job->ctx, 1, sizeof *draft);
  if (!draft) return NULL;
  draft->users = 1;
  knn_job *own = knn_draft_job(draft);
  knn_job_start(own, job->connection, job->function);
  fill_draft(draft, graph, aim);
  knn_snapshot_free(&own->ctx, &knn_draft_rows(draft)->snapshot);
  knn_groups_free(&own->ctx, &draft->results.run.groups);
  if (knn_job_inherit(job, own)) return draft;
  knn_draft_release(draft);
  return NULL;
}

void knn_draft_release(knn_draft *draft) {
  if (!draft || --draft->users) return;
  knn_ids_free(&knn_draft_job(draft)->ctx, &draft->gone);
  knn_results_free(&draft->results);
  knn_free(draft->fingerprints);
  knn_free(draft->marks);
  knn_free(draft);
}
