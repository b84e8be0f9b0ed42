#include "sqlite/join_table.h"

#include "base/memory.h"
#include "sqlite/id_order.h"
#include "sqlite/lookup.h"
#include "sqlite/results.h"

enum { COLUMN_R_ID, COLUMN_S_ID, COLUMN_RANK, COLUMN_DISTANCE, COLUMN_COUNT };
enum { ARGUMENT_R, ARGUMENT_S, ARGUMENT_K, ARGUMENT_STRATEGY, ARGUMENT_OPTIONS, ARGUMENT_COUNT };

typedef struct join_work {
  knn_results results;
  knn_positions matches; /* of the current look-up */
  knn_ids order; /* R's positions by id, if ORDER BY wants that and R's own order will not do */
} join_work;

/* The rows come in stretches of one list: whole lists, or under `s_id = ?` single items. */
typedef struct join_cursor {
  knn_cursor base;
  int lookup;                             /* its column, or -1 for a scan */
  bool sorted;                            /* a scan that follows `order` */
  size_t next;                            /* the row of R, or the match, that follows */
  const knn_entry *entries, *entries_end; /* what is left of the current match in S */
  size_t r;
  const knn_neighbour *list;
  size_t index, end; /* equal only after the last row */
} join_cursor;

static bool wants_id_order(const sqlite3_index_info *plan) {
  static const int columns[] = {COLUMN_R_ID, COLUMN_RANK};
  if (plan->nOrderBy > 2) return false;
  for (int i = 0; i < plan->nOrderBy; i++)
    if (plan->aOrderBy[i].desc || plan->aOrderBy[i].iColumn != columns[i]) return false;
  return plan->nOrderBy > 0;
}

static int join_plan(sqlite3_vtab *vtab, sqlite3_index_info *plan) {
  int code = knn_table_plan(vtab, plan);
  if (code != SQLITE_OK || knn_lookup_plan(plan, COLUMN_R_ID) || knn_lookup_plan(plan, COLUMN_S_ID))
    return code;
  plan->orderByConsumed = wants_id_order(plan);
  if (plan->orderByConsumed) plan->idxStr = "ordered";
  return SQLITE_OK;
}

static void free_work(void *memory) {
  join_work *work = memory;
  knn_ids_free(&work->results.run.job.ctx, &work->order);
  knn_results_free(&work->results);
  knn_free(work->matches.items);
  sqlite3_free(work);
}

static bool read_settings(knn_job *job, knn_settings *settings, sqlite3_value *const *arguments) {
  sqlite3_value *strategy = arguments[ARGUMENT_STRATEGY];
  sqlite3_value *options = arguments[ARGUMENT_OPTIONS];
  knn_value fourth;
  if (!knn_value_read(job, strategy, &fourth)) return false;
  if (!options && fourth.type == SQLITE_TEXT && (!fourth.size || strchr(fourth.bytes, '='))) {
    options = strategy;
    strategy = NULL;
  }
  *settings = knn_default_settings();
  return knn_settings_set(job, settings, KNN_OPTION_STRATEGY, strategy) &&
         knn_settings_read(job, settings, KNN_FOR_JOIN, options) &&
         knn_settings_set_k(job, settings, arguments[ARGUMENT_K]);
}

static join_work *start_work(const knn_cursor *cursor) {
  join_work *work = sqlite3_malloc(sizeof *work);
  if (!work) return NULL;
  memset(work, 0, sizeof *work);
  knn_join_run *run = &work->results.run;
  knn_job_start(&run->job, knn_cursor_table(cursor)->connection, knn_join_function.name);
  const char *r = knn_text_argument(&run->job, cursor->arguments[ARGUMENT_R], "source R");
  const char *s = knn_text_argument(&run->job, cursor->arguments[ARGUMENT_S], "source S");
  if (r && s && read_settings(&run->job, &run->settings, cursor->arguments))
    knn_join_run_load(run, r, s);
  return work;
}

static bool next_place(join_cursor *cursor, join_work *work, uint64_t *place) {
  const knn_positions *matches = &work->matches;
  for (;;) {
    while (cursor->entries != cursor->entries_end) {
      const knn_entry *entry = cursor->entries++;
      *place = entry->value;
      if (entry->key == matches->items[cursor->next - 1]) return true;
    }
    size_t count;
    if (cursor->next == matches->count ||
        !knn_results_places(&work->results, matches->items[cursor->next++], &cursor->entries,
                            &count))
      return false;
    cursor->entries_end = count ? cursor->entries + count : cursor->entries;
  }
}

/* Moves to the next stretch, which may be empty. False at the end, or on an error. */
static bool next_stretch(join_cursor *cursor, join_work *work) {
  uint64_t place = 0;
  if (cursor->lookup == COLUMN_S_ID) {
    if (!next_place(cursor, work, &place)) return false;
    cursor->r = (size_t)(place >> 32);
  } else if (cursor->lookup == COLUMN_R_ID) {
    if (cursor->next == work->matches.count) return false;
    cursor->r = work->matches.items[cursor->next++];
  } else {
    if (cursor->next == work->results.run.r->ids.count) return false;
    knn_value r = knn_integer_value((int64_t)cursor->next);
    if (cursor->sorted && !knn_ids_get(&work->results.run.job.ctx, &work->order, cursor->next, &r))
      return false;
    cursor->r = (size_t)r.integer;
    cursor->next++;
  }
  if (!knn_results_list(&work->results, cursor->r, &cursor->list, &cursor->end)) return false;
  cursor->index = (uint32_t)place;
  if (cursor->lookup == COLUMN_S_ID) cursor->end = cursor->index + 1;
  return true;
}

static int advance(join_cursor *cursor) {
  join_work *work = cursor->base.work;
  knn_job *job = &work->results.run.job;
  for (size_t empty = 0; knn_poll_now_and_then(&job->ctx, empty) && next_stretch(cursor, work);
       empty++)
    if (cursor->index < cursor->end) return SQLITE_OK;
  cursor->index = cursor->end;
  return knn_cursor_result(&cursor->base, job);
}

static int join_filter(sqlite3_vtab_cursor *base, int plan, const char *ordered, int count,
                       sqlite3_value **values) {
  join_cursor *cursor = (join_cursor *)base;
  *cursor = (join_cursor){.base = cursor->base, .lookup = knn_lookup_column(plan)};
  int code = knn_cursor_bind(&cursor->base, plan, values);
  if (code != SQLITE_OK) return code;
  bool repeated = cursor->base.work;
  join_work *work = cursor->base.work = repeated ? cursor->base.work : start_work(&cursor->base);
  if (!work) return SQLITE_NOMEM;
  knn_join_run *run = &work->results.run;
  if (!knn_ok(&run->job.ctx)) return knn_cursor_result(&cursor->base, &run->job);
  cursor->sorted = ordered && run->r->ids.form > KNN_IDS_ASCENDING;
  if (cursor->sorted && !work->order.count) knn_ids_sort(&run->job, &run->r->ids, &work->order);
  bool shuffled = cursor->sorted && work->order.form != KNN_IDS_CONSECUTIVE;
  work->results.keep_all = repeated || shuffled || cursor->lookup >= 0;
  knn_value wanted;
  if (cursor->lookup >= 0 && knn_value_read(&run->job, values[count - 1], &wanted)) {
    knn_dataset *side = cursor->lookup == COLUMN_R_ID ? run->r : run->s;
    knn_id_matches(&run->job, &side->finder, &side->ids, &wanted, knn_lookup_collation(plan),
                   &work->matches);
  }
  return advance(cursor);
}

static int join_next(sqlite3_vtab_cursor *base) {
  join_cursor *cursor = (join_cursor *)base;
  return ++cursor->index < cursor->end ? SQLITE_OK : advance(cursor);
}

static int join_eof(sqlite3_vtab_cursor *base) {
  const join_cursor *cursor = (join_cursor *)base;
  return cursor->index == cursor->end;
}

static int join_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int column) {
  const join_cursor *cursor = (join_cursor *)base;
  knn_join_run *run = &((join_work *)cursor->base.work)->results.run;
  const knn_neighbour *neighbour = &cursor->list[cursor->index];
  switch (column) {
  case COLUMN_R_ID: knn_ids_result(&run->job.ctx, &run->r->ids, cursor->r, call); break;
  case COLUMN_S_ID: knn_ids_result(&run->job.ctx, &run->s->ids, neighbour->position, call); break;
  case COLUMN_RANK: sqlite3_result_int64(call, (sqlite3_int64)cursor->index + 1); break;
  case COLUMN_DISTANCE: sqlite3_result_double(call, neighbour->distance); break;
  default: knn_cursor_echo(&cursor->base, call, column);
  }
  return knn_cursor_result(&cursor->base, &run->job);
}

/* The same under every plan, since SQLite tells the branches of an OR apart by it. */
static int join_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
  const join_cursor *cursor = (join_cursor *)base;
  *rowid = (sqlite3_int64)knn_place(cursor->r, cursor->index);
  return SQLITE_OK;
}

const knn_table_function knn_join_function = {
    .name = "knn_join",
    .usage = "knn_join(R, S, k [, strategy] [, options])",
    .schema = "CREATE TABLE x(r_id, s_id, rank INTEGER, distance REAL, knn_r HIDDEN, "
              "knn_s HIDDEN, knn_k HIDDEN, knn_strategy HIDDEN, knn_options HIDDEN)",
    .columns = COLUMN_COUNT,
    .arguments = ARGUMENT_COUNT,
    .required = ARGUMENT_STRATEGY,
    .cursor_size = sizeof(join_cursor),
    .free_work = free_work,
    .module = {KNN_TABLE_METHODS, .xBestIndex = join_plan, .xFilter = join_filter,
               .xNext = join_next, .xEof = join_eof, .xColumn = join_column, .xRowid = join_rowid}};
