#include "sqlite/graph_cursor.h"

#include "base/memory.h"
#include "base/random.h"
#include "sqlite/graph_current.h"
#include "sqlite/graph_walk.h"
#include "sqlite/lookup.h"
#include "sqlite/walk.h"

#define GRAPH_ROWS 1000000
#define LIST_COST 20
#define REVERSE_COST 200

/* A cursor keeps the lists that it began with, so a statement does not see its own writes. */
typedef struct graph_cursor {
  sqlite3_vtab_cursor base;
  knn_job job;
  bool begun;
  unsigned saves;   /* the graph's, when it began */
  knn_draft *draft; /* NULL for the stored lists */
  knn_walk drafted;
  knn_positions matches;
  knn_graph_walk stored;
} graph_cursor;

int knn_graph_plan(sqlite3_vtab *vtab, sqlite3_index_info *plan) {
  knn_graph *graph = (knn_graph *)vtab;
  graph->connection->planned_graph = graph;
  plan->estimatedRows = GRAPH_ROWS;
  if (knn_lookup_plan(plan, KNN_COLUMN_R_ID))
    plan->estimatedCost = LIST_COST;
  else
    plan->estimatedCost = knn_lookup_plan(plan, KNN_COLUMN_S_ID) ? REVERSE_COST : GRAPH_ROWS;
  return SQLITE_OK;
}

int knn_graph_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **opened) {
  knn_graph *graph = (knn_graph *)vtab;
  graph_cursor *cursor = sqlite3_malloc(sizeof *cursor);
  if (!cursor) return SQLITE_NOMEM;
  *cursor = (graph_cursor){.stored = {.job = &cursor->job, .graph = graph}};
  knn_job_start(&cursor->job, graph->connection, KNN_GRAPH_MODULE);
  *opened = &cursor->base;
  return SQLITE_OK;
}

int knn_graph_close(sqlite3_vtab_cursor *base) {
  graph_cursor *cursor = (graph_cursor *)base;
  knn_graph_walk_free(&cursor->stored);
  knn_draft_release(cursor->draft);
  knn_free(cursor->matches.items);
  knn_job_end(&cursor->job);
  sqlite3_free(cursor);
  return SQLITE_OK;
}

static int cursor_status(graph_cursor *cursor) {
  const knn_job *job =
      cursor->draft && knn_ok(&cursor->job.ctx) ? knn_draft_job(cursor->draft) : &cursor->job;
  return knn_ok(&job->ctx) ? SQLITE_OK : knn_job_result(job, &cursor->base.pVtab->zErrMsg);
}

static bool choose_lists(graph_cursor *cursor, knn_graph *graph) {
  if (!knn_graph_admit(&cursor->job)) return false;
  if (cursor->begun && (cursor->draft || cursor->saves == graph->saves)) return true;
  knn_graph_walk_free(&cursor->stored);
  if (!knn_graph_catch_up(&cursor->job, graph, KNN_DRAFT_READ)) return false;
  cursor->begun = true;
  cursor->saves = graph->saves;
  cursor->draft = knn_graph_stands(graph) ? NULL : graph->draft;
  if (cursor->draft) cursor->draft->users++;
  return true;
}

int knn_graph_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count,
                     sqlite3_value **values) {
  (void)unused;
  graph_cursor *cursor = (graph_cursor *)base;
  if (!choose_lists(cursor, (knn_graph *)base->pVtab)) return cursor_status(cursor);
  int lookup = knn_lookup_column(plan);
  sqlite3_value *wanted = count ? values[0] : NULL;
  if (cursor->draft) {
    cursor->drafted = (knn_walk){
        .results = &cursor->draft->results, .matches = &cursor->matches, .lookup = lookup};
    knn_walk_start(&cursor->drafted, wanted, knn_lookup_collation(plan));
  } else {
    knn_graph_walk_start(&cursor->stored, lookup, wanted, knn_lookup_collation(plan));
  }
  return cursor_status(cursor);
}

int knn_graph_next(sqlite3_vtab_cursor *base) {
  graph_cursor *cursor = (graph_cursor *)base;
  if (cursor->draft)
    knn_walk_next(&cursor->drafted);
  else
    knn_graph_walk_next(&cursor->stored);
  return cursor_status(cursor);
}

int knn_graph_eof(sqlite3_vtab_cursor *base) {
  const graph_cursor *cursor = (graph_cursor *)base;
  return cursor->draft ? knn_walk_ended(&cursor->drafted) : !cursor->stored.rank;
}

int knn_graph_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column) {
  graph_cursor *cursor = (graph_cursor *)base;
  if (column >= KNN_PAIR_COLUMNS) return SQLITE_OK;
  if (cursor->draft)
    knn_walk_column(&cursor->drafted, call, column);
  else
    knn_graph_walk_column(&cursor->stored, call, column);
  return cursor_status(cursor);
}

/* SQLite tells the branches of an OR apart by it. A slot too wide to sit beside a rank is mixed. */
int knn_graph_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
  const graph_cursor *cursor = (graph_cursor *)base;
  uint64_t slot = (uint64_t)cursor->stored.list.slot;
  uint64_t stored = (slot >> 32 ? knn_mix(slot) : slot << 32) + cursor->stored.rank;
  *rowid =
      (sqlite3_int64)(cursor->draft ? knn_place(cursor->drafted.r, cursor->drafted.index) : stored);
  return SQLITE_OK;
}
