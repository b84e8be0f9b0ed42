/* Each piece closes one way of writing unnoticed:
 *
 *   AFTER triggers   the ordinary case
 *   BEFORE triggers  another trigger may read the graph, or end the statement, before those run
 *   the guard        an index of no rows, which forbids sqlite3_blob_write() on its columns
 *   the seal         a view made last, so that whatever is dropped and made again comes after it
 *
 * They are compared with the schema word for word, so their text is part of the stored format. */
#include "sqlite/graph_triggers.h"

#include "base/memory.h"
#include "sqlite/graph_shadow.h"

enum { TRIGGER_COUNT = 6, EVENT_COUNT = 3, UPDATE_EVENT = 2, LONGEST_GUARD = 1024 };

static const char *const trigger_suffixes[TRIGGER_COUNT] = {"before_insert", "before_delete",
                                                            "before_update", "after_insert",
                                                            "after_delete",  "after_update"};

typedef struct watched_column {
  char *name;
  bool watched, generated;
} watched_column;

/* What an UPDATE must leave alone for the lists to stand. */
typedef struct survey {
  knn_job *job;
  const knn_graph *graph;
  watched_column *columns;
  size_t count, capacity;
  bool opaque;    /* something depends on columns that we cannot name */
  bool generated; /* the vector, the group or a unique column is computed */
  char *uniques;  /* the SQL of the table's unique indexes, as a list of literals */
} survey;

static void survey_columns(survey *table) {
  enum { NAME = 1, HIDDEN = 6 };
  knn_job *job = table->job;
  const knn_source *source = &table->graph->source;
  const char *group_by = table->graph->settings.group_by;
  sqlite3_stmt *list =
      knn_job_prepare(job, "PRAGMA \"%w\".table_xinfo(%Q)", source->schema, source->table);
  while (knn_job_step(job, list) && knn_reserve(&job->ctx, &table->columns, &table->capacity,
                                                table->count + 1, sizeof(watched_column))) {
    const char *name = knn_job_text(job, list, NAME);
    watched_column *added = &table->columns[table->count++];
    *added = (watched_column){.watched = !strcmp(name, source->id_column) ||
                                         !strcmp(name, source->vector_column) ||
                                         (*group_by && !sqlite3_stricmp(name, group_by)),
                              .generated = sqlite3_column_int(list, HIDDEN)};
    knn_job_copy(job, &added->name, name);
  }
  sqlite3_finalize(list);
}

/* UPDATE OR REPLACE of any unique column can delete another row. */
static void survey_indexes(survey *table) {
  enum { NAME = 1, UNIQUE, PARTIAL = 4, COLUMN = 1 };
  knn_job *job = table->job;
  const knn_source *source = &table->graph->source;
  sqlite3_stmt *list =
      knn_job_prepare(job, "PRAGMA \"%w\".index_list(%Q)", source->schema, source->table);
  while (knn_job_step(job, list)) {
    if (!sqlite3_column_int(list, UNIQUE)) continue;
    table->opaque |= sqlite3_column_int(list, PARTIAL) != 0;
    sqlite3_stmt *columns = knn_job_prepare(job, "PRAGMA \"%w\".index_info(%Q)", source->schema,
                                            knn_job_text(job, list, NAME));
    while (knn_job_step(job, columns)) {
      size_t column = (size_t)sqlite3_column_int(columns, COLUMN);
      if (table->columns && column < table->count)
        table->columns[column].watched = true;
      else
        table->opaque = true;
    }
    sqlite3_finalize(columns);
  }
  sqlite3_finalize(list);
}

#define UNIQUE_INDEXES "type = 'index' AND tbl_name = %Q AND sql GLOB 'CREATE UNIQUE *'"

static bool survey_start(survey *table, knn_job *job, const knn_graph *graph) {
  *table = (survey){.job = job, .graph = graph};
  survey_columns(table);
  survey_indexes(table);
  for (size_t i = 0; i < table->count; i++)
    table->generated |= table->columns[i].watched && table->columns[i].generated;
  sqlite3_stmt *list =
      knn_job_prepare(job,
                      "SELECT group_concat(quote(sql), ', ') FROM (SELECT sql FROM "
                      "\"%w\".sqlite_master WHERE " UNIQUE_INDEXES " ORDER BY sql)",
                      graph->schema, graph->source.table);
  if (knn_job_step(job, list)) knn_job_copy(job, &table->uniques, knn_job_text(job, list, 0));
  sqlite3_finalize(list);
  return knn_ok(&job->ctx);
}

static void survey_end(survey *table) {
  for (size_t i = 0; i < table->count; i++) sqlite3_free(table->columns[i].name);
  knn_free(table->columns);
  sqlite3_free(table->uniques);
}

/* An update of other columns, such as a counter, must not cost readers anything. */
static void append_condition(const survey *table, sqlite3_str *sql, bool after) {
  const knn_source *source = &table->graph->source;
  if (table->opaque || table->generated || (!source->without_rowid && !source->rowid_name)) return;
  sqlite3_str_appendf(sql, " WHEN typeof(new.\"%w\") <> typeof(old.\"%w\")", source->id_column,
                      source->id_column);
  if (source->rowid_name)
    sqlite3_str_appendf(sql, " OR new.%s <> old.%s", source->rowid_name, source->rowid_name);
  for (const watched_column *each = table->columns; each < table->columns + table->count; each++)
    if (each->watched)
      sqlite3_str_appendf(sql, " OR new.\"%w\" IS NOT old.\"%w\" COLLATE BINARY", each->name,
                          each->name);
  /* A unique index made later may be gone again before any reader sees it. */
  if (after)
    sqlite3_str_appendf(
        sql,
        " OR EXISTS (SELECT 1 FROM sqlite_%smaster WHERE " UNIQUE_INDEXES " AND sql NOT IN (%s))",
        sqlite3_stricmp(source->schema, "temp") ? "" : "temp_", source->table, table->uniques);
}

/* These two give what follows CREATE TRIGGER or CREATE INDEX, from sqlite3_malloc(). */
static char *trigger_text(const survey *table, const char *name, int trigger) {
  static const char *const events[EVENT_COUNT] = {"INSERT", "DELETE", "UPDATE"};
  bool after = trigger >= EVENT_COUNT;
  sqlite3_str *sql = sqlite3_str_new(table->job->connection->db);
  sqlite3_str_appendf(sql, "\"%w_%s\" %s %s ON \"%w\"", name, trigger_suffixes[trigger],
                      after ? "AFTER" : "BEFORE", events[trigger % EVENT_COUNT],
                      table->graph->source.table);
  if (trigger % EVENT_COUNT == UPDATE_EVENT) append_condition(table, sql, after);
  sqlite3_str_appendf(sql, " BEGIN UPDATE \"%w_changes\" SET token = random() WHERE rowid = 1; END",
                      name);
  return knn_job_allocated(table->job, sqlite3_str_finish(sql));
}

static char *guard_text(const survey *table) {
  const knn_graph *graph = table->graph;
  sqlite3_str *sql = sqlite3_str_new(table->job->connection->db);
  sqlite3_str_appendf(sql, "\"%w\" ON \"%w\"(\"%w\"", graph->state.guard, graph->source.table,
                      graph->source.vector_column);
  if (*graph->settings.group_by) sqlite3_str_appendf(sql, ", \"%w\"", graph->settings.group_by);
  /* An expression forbids it on every column, and so on whichever a generated one reads. */
  sqlite3_str_appendall(sql, table->generated ? ", 0 + 0) WHERE 0" : ") WHERE 0");
  return knn_job_allocated(table->job, sqlite3_str_finish(sql));
}

/* Whether the schema has this object, and if `sealed` ahead of the seal. Frees `text`. */
static bool schema_has(const survey *table, const char *kind, char *text, bool sealed) {
  const knn_graph *graph = table->graph;
  sqlite3_stmt *row = knn_job_prepare(
      table->job,
      "SELECT 1 FROM \"%w\".sqlite_master WHERE sql = 'CREATE %s %q' AND (NOT %d OR rowid < "
      "(SELECT rowid FROM \"%w\".sqlite_master WHERE type = 'view' AND name = '%q_seal'))",
      graph->schema, kind, text, sealed, graph->schema, graph->name);
  bool found = knn_job_step(table->job, row);
  sqlite3_finalize(row);
  sqlite3_free(text);
  return found;
}

bool knn_triggers_inspect(knn_job *job, knn_graph *graph) {
  survey table;
  graph->watched = survey_start(&table, job, graph) && graph->state.guard &&
                   knn_graph_has_table(job, graph, graph->name, "changes") &&
                   schema_has(&table, "INDEX", guard_text(&table), true);
  for (int i = 0; i < TRIGGER_COUNT && graph->watched; i++)
    graph->watched = schema_has(&table, "TRIGGER", trigger_text(&table, graph->name, i), true);
  survey_end(&table);
  return knn_ok(&job->ctx);
}

bool knn_triggers_read_token(knn_job *job, knn_graph *graph) {
  if (graph->watched && !graph->token_query)
    graph->token_query = knn_job_prepare(
        job, "SELECT token FROM \"%w\".\"%w_changes\" WHERE rowid = 1", graph->schema, graph->name);
  graph->has_token = graph->watched && knn_job_step(job, graph->token_query);
  if (graph->has_token) graph->token = sqlite3_column_int64(graph->token_query, 0);
  sqlite3_reset(graph->token_query);
  return knn_ok(&job->ctx);
}

bool knn_triggers_create(knn_job *job, const knn_graph *graph) {
  return knn_job_run(job,
                     "CREATE TABLE \"%w\".\"%w_changes\"(id INTEGER PRIMARY KEY, token INTEGER)",
                     graph->schema, graph->name);
}

static sqlite3_int64 random_number(void) {
  sqlite3_int64 number;
  sqlite3_randomness(sizeof number, &number);
  return number;
}

bool knn_triggers_renew_token(knn_job *job, knn_graph *graph) {
  graph->state.token = random_number();
  return knn_job_run(job, "REPLACE INTO \"%w\".\"%w_changes\" VALUES (1, %lld)", graph->schema,
                     graph->name, (sqlite3_int64)graph->state.token);
}

/* Frees `text`. */
static void create_object(const survey *table, const char *kind, char *text) {
  knn_job_run(table->job, "CREATE %s \"%w\".%s", kind, table->graph->schema, text);
  sqlite3_free(text);
}

/* An index cannot be dropped while a statement runs, so its name owes nothing to the graph's, and
 * one that no longer fits stays until the graph is dropped. Each successor adds an underscore. */
static void install_guard(const survey *table, knn_graph_state *state) {
  if (state->guard && schema_has(table, "INDEX", guard_text(table), false)) return;
  char *name = state->guard ? sqlite3_mprintf("%s_", state->guard)
                            : sqlite3_mprintf("knn_guard_%016llx", random_number());
  if (!knn_job_allocated(table->job, name)) return;
  sqlite3_free(state->guard);
  state->guard = name;
  create_object(table, "INDEX IF NOT EXISTS", guard_text(table));
}

static bool install_as(knn_job *job, knn_graph *graph, const char *name) {
  survey table;
  if (survey_start(&table, job, graph)) {
    install_guard(&table, &graph->state);
    for (int i = 0; i < TRIGGER_COUNT; i++)
      create_object(&table, "TRIGGER", trigger_text(&table, name, i));
  }
  survey_end(&table);
  return knn_job_run(job, "CREATE VIEW \"%w\".\"%w_seal\" AS SELECT 1", graph->schema, name);
}

bool knn_triggers_install(knn_job *job, knn_graph *graph) {
  return install_as(job, graph, graph->name);
}

bool knn_triggers_remove(knn_job *job, const knn_graph *graph) {
  knn_job_run(job, "DROP VIEW IF EXISTS \"%w\".\"%w_seal\"", graph->schema, graph->name);
  for (int i = 0; i < TRIGGER_COUNT; i++)
    knn_job_run(job, "DROP TRIGGER IF EXISTS \"%w\".\"%w_%s\"", graph->schema, graph->name,
                trigger_suffixes[i]);
  return knn_ok(&job->ctx);
}

bool knn_triggers_rename(knn_job *job, knn_graph *graph, const char *name) {
  if (knn_triggers_remove(job, graph) && knn_graph_has_table(job, graph, graph->name, "changes"))
    knn_job_run(job, "ALTER TABLE \"%w\".\"%w_changes\" RENAME TO \"%w_changes\"", graph->schema,
                graph->name, name);
  return graph->watched ? install_as(job, graph, name) : knn_ok(&job->ctx);
}

bool knn_triggers_drop(knn_job *job, knn_graph *graph) {
  const char *guard = graph->state.guard ? graph->state.guard : "";
  if (knn_triggers_remove(job, graph) && knn_graph_has_table(job, graph, graph->name, "changes"))
    knn_job_run(job, "DROP TABLE \"%w\".\"%w_changes\"", graph->schema, graph->name);
  for (int length = (int)knn_min(strlen(guard), LONGEST_GUARD); length;
       length = guard[length - 1] == '_' ? length - 1 : 0)
    knn_job_run(job, "DROP INDEX IF EXISTS \"%w\".\"%.*w\"", graph->schema, length, guard);
  return knn_ok(&job->ctx);
}
