#include "sqlite/graph_search.h"

#include "base/memory.h"
#include "sqlite/graph_current.h"
#include "sqlite/source_text.h"

#define MOST_LINKS 8

/* SQLite has no call that finds a virtual table by name. Preparing a statement on it does, since
 * that calls its xBestIndex, and the statement keeps it alive. This one reads no row, so it is
 * harmless on any other table, and until it is reset it holds the schema's read transaction. */
typedef struct graph_link {
  char *text;
  sqlite3_stmt *pin;
  knn_graph *graph;
} graph_link;

struct knn_graph_links {
  graph_link links[MOST_LINKS];
  size_t oldest;
  knn_watch watch;     /* while nothing changes... */
  char *table, *found; /* ...this table's default graph is this one, or none... */
  knn_metric metric;   /* ...for this metric */
};

static void drop_link(graph_link *link) {
  sqlite3_finalize(link->pin);
  sqlite3_free(link->text);
  *link = (graph_link){0};
}

void knn_graph_links_clear(knn_connection *connection) {
  struct knn_graph_links *known = connection->graph_links;
  if (!known) return;
  connection->graph_links = NULL;
  for (size_t i = 0; i < MOST_LINKS; i++) drop_link(&known->links[i]);
  knn_watch_end(&known->watch);
  sqlite3_free(known->table);
  sqlite3_free(known->found);
  knn_free(known);
}

static struct knn_graph_links *links_of(knn_job *job) {
  knn_connection *connection = job->connection;
  if (!connection->graph_links)
    connection->graph_links = knn_alloc(&job->ctx, 1, sizeof *connection->graph_links);
  return connection->graph_links;
}

/* A plain SQLITE_ERROR only means that it is not what we took it for. */
static bool succeeded_with(knn_job *job, int code, int success) {
  return code == success || (code != SQLITE_ERROR && knn_job_sql_failed(job, code));
}

/* Quick, so that searches of other sources lose nothing. */
static bool may_be_graph(knn_job *job, const char *schema, const char *name) {
  char *roster = knn_job_allocated(job, sqlite3_mprintf("%s_roster", name));
  bool found =
      roster && succeeded_with(job,
                               sqlite3_table_column_metadata(job->connection->db, schema, roster,
                                                             NULL, NULL, NULL, NULL, NULL, NULL),
                               SQLITE_OK);
  sqlite3_free(roster);
  return found;
}

static bool pin_graph(knn_job *job, graph_link *link, const char *schema, const char *name) {
  knn_connection *connection = job->connection;
  char *sql = knn_job_allocated(
      job, schema ? sqlite3_mprintf("SELECT count(t.\"%w\") FROM \"%w\".\"%w\" AS t WHERE 0", name,
                                    schema, name)
                  : sqlite3_mprintf("SELECT count(t.\"%w\") FROM \"%w\" AS t WHERE 0", name, name));
  connection->planned_graph = NULL;
  bool pinned = sql &&
                succeeded_with(job, sqlite3_prepare_v2(connection->db, sql, -1, &link->pin, NULL),
                               SQLITE_OK) &&
                connection->planned_graph &&
                succeeded_with(job, sqlite3_step(link->pin), SQLITE_ROW);
  sqlite3_free(sql);
  link->graph = connection->planned_graph;
  return pinned && link->graph && !sqlite3_stricmp(link->graph->name, name);
}

static graph_link *make_link(knn_job *job, struct knn_graph_links *known, const char *text) {
  char *room = knn_job_allocated(job, sqlite3_malloc64(strlen(text) + 1));
  const char *parts[KNN_MAX_NAME_PARTS];
  int count = room ? knn_name_split(text, room, parts) : 0;
  const char *schema = count == 2 ? parts[0] : NULL;
  graph_link made = {0};
  bool linked = (count == 1 || count == 2) && may_be_graph(job, schema, parts[count - 1]) &&
                pin_graph(job, &made, schema, parts[count - 1]) &&
                knn_job_copy(job, &made.text, text);
  sqlite3_free(room);
  graph_link *place = linked ? &known->links[known->oldest++ % MOST_LINKS] : &made;
  drop_link(place);
  if (linked) *place = made;
  return linked ? place : NULL;
}

static graph_link *find_link(knn_job *job, struct knn_graph_links *known, const char *text) {
  for (graph_link *link = known->links; link < known->links + MOST_LINKS; link++) {
    if (!link->text || strcmp(link->text, text) != 0) continue;
    if (succeeded_with(job, sqlite3_step(link->pin), SQLITE_ROW) &&
        !sqlite3_stmt_status(link->pin, SQLITE_STMTSTATUS_REPREPARE, 0))
      return link;
    drop_link(link);
  }
  return knn_ok(&job->ctx) ? make_link(job, known, text) : NULL;
}

bool knn_graph_search_named(knn_job *job, knn_graph_search *search, const char *text) {
  struct knn_graph_links *known = links_of(job);
  const graph_link *link = known ? find_link(job, known, text) : NULL;
  if (!link) return knn_ok(&job->ctx);
  search->graph = link->graph;
  search->pin = link->pin;
  if (!knn_graph_admit(job) || !knn_graph_look(job, link->graph)) return false;
  const char *source = link->graph->source_text;
  return (search->source && !strcmp(search->source, source)) ||
         knn_job_copy(job, &search->source, source);
}

void knn_graph_search_end(knn_graph_search *search) {
  sqlite3_reset(search->pin);
  search->pin = NULL;
  search->graph = NULL;
}

static bool is_exact(const knn_options *options) {
  return options->strategy == KNN_EXACT || options->strategy == KNN_BNLJ;
}

/* A search that names no S must not turn approximate or filtered because someone made a graph. */
static bool suits_default(const knn_graph *graph, const char *table, knn_metric metric) {
  const knn_settings *own = &graph->settings;
  return own->engine.metric == metric && is_exact(&own->engine) && !own->self && !*own->group_by &&
         !knn_given(own, KNN_OPTION_RADIUS) && !knn_given(own, KNN_OPTION_MIN_DISTANCE) &&
         !sqlite3_stricmp(graph->source.table, table);
}

/* The text of the one with the longest lists. A graph that is broken is passed over. */
static char *choose_default(knn_job *job, const char *schema, const char *table,
                            knn_metric metric) {
  sqlite3_stmt *names = knn_job_prepare(
      job, "SELECT name FROM \"%w\".sqlite_master WHERE type = 'table' AND rootpage = 0", schema);
  char *best = NULL;
  uint64_t longest = 0;
  while (knn_job_step(job, names)) {
    char *text = knn_job_allocated(
        job, sqlite3_mprintf("\"%w\".\"%w\"", schema, knn_job_text(job, names, 0)));
    knn_graph_search search = {0};
    knn_job trial;
    knn_job_start(&trial, job->connection, job->function);
    if (text && knn_graph_search_named(&trial, &search, text) && search.graph &&
        suits_default(search.graph, table, metric) && search.graph->settings.engine.k > longest) {
      longest = search.graph->settings.engine.k;
      knn_job_copy(job, &best, text);
    }
    if (!knn_graph_is_at_fault(&trial)) knn_job_inherit(job, &trial);
    knn_graph_search_free(&search);
    knn_job_end(&trial);
    sqlite3_free(text);
  }
  sqlite3_finalize(names);
  return best;
}

static void find_default(knn_job *job, struct knn_graph_links *known, const char *table,
                         knn_metric metric) {
  knn_watch_end(&known->watch);
  sqlite3_free(known->found);
  known->found = NULL;
  known->metric = metric;
  char *room = knn_job_allocated(job, sqlite3_malloc64(strlen(table) + 1));
  const char *parts[KNN_MAX_NAME_PARTS];
  if (room && knn_name_split(table, room, parts) == 2 && knn_job_copy(job, &known->table, table)) {
    knn_watch_start(job, &known->watch, parts[0]);
    known->found = choose_default(job, parts[0], parts[1], metric);
  }
  if (!knn_ok(&job->ctx)) knn_watch_end(&known->watch);
  sqlite3_free(room);
}

bool knn_graph_search_default(knn_job *job, knn_graph_search *search, const char *table,
                              knn_metric metric) {
  struct knn_graph_links *known = links_of(job);
  if (!known) return false;
  if (knn_watch_check(job, &known->watch) != KNN_UNCHANGED || known->metric != metric ||
      strcmp(known->table, table) != 0)
    find_default(job, known, table, metric);
  return knn_ok(&job->ctx) && (!known->found || knn_graph_search_named(job, search, known->found));
}

bool knn_graph_search_settings(knn_job *job, const knn_graph *graph, knn_settings *settings,
                               sqlite3_value *options) {
  const knn_settings *own = &graph->settings;
  *settings = *own;
  settings->progress = 0;
  /* `self=0` is the default, and said aloud it would refuse a vector as the point. */
  uint32_t inherited = own->given & ~(own->self ? 0 : 1U << KNN_OPTION_SELF);
  bool absent = !options || sqlite3_value_type(options) == SQLITE_NULL;
  const char *text = absent ? "" : knn_text_argument(job, options, "the options");
  settings->given = 0;
  if (!text || !knn_settings_parse(job, settings, KNN_FOR_SEARCH, text)) return false;
  settings->given |= inherited;
  if (settings->engine.metric != own->engine.metric)
    return knn_refuse(job, "graph %s has metric %s, not %s", graph->name,
                      knn_metric_names[own->engine.metric],
                      knn_metric_names[settings->engine.metric]);
  return absent || knn_settings_finish(job, settings, KNN_FOR_SEARCH);
}

static bool same_lists(const knn_settings *a, const knn_settings *b) {
  const knn_options *x = &a->engine;
  const knn_options *y = &b->engine;
  return a->type == b->type && knn_given(a, KNN_OPTION_TYPE) == knn_given(b, KNN_OPTION_TYPE) &&
         a->dimensions == b->dimensions && a->self == b->self &&
         !strcmp(a->group_by, b->group_by) && x->group_rule == y->group_rule &&
         x->radius == y->radius && x->min_distance == y->min_distance && x->theta == y->theta &&
         x->intervals == y->intervals && x->recall == y->recall;
}

static void report_stored(knn_job *job, const knn_graph *graph) {
  job->connection->latest =
      (knn_report){.engine = {.strategy = graph->settings.engine.strategy,
                              .kernel = graph->settings.engine.kernel,
                              .recall = (double)graph->state.recall / KNN_RECALL_UNIT},
                   .threads = 1,
                   .r_rows = 1,
                   .s_rows = (uint64_t)graph->state.rows,
                   .dimensions = (uint64_t)graph->state.dimensions};
}

/* Where keys are of several types a BLOB is left to the ordinary search, which sees them all. */
static bool is_stored_id(knn_job *job, const knn_graph *graph, const knn_settings *settings,
                         knn_point *point, sqlite3_value *argument) {
  bool blob_keys = graph->state.key_types == 1 << SQLITE_BLOB;
  if (sqlite3_value_type(argument) == SQLITE_BLOB && !blob_keys &&
      !knn_given(settings, KNN_OPTION_POINT))
    return false;
  knn_shape shape = {graph->source.shape.type, (size_t)graph->state.dimensions};
  knn_value first_id = {.type = blob_keys ? SQLITE_BLOB : SQLITE_NULL};
  return shape.dimensions && knn_point_read(job, point, argument, settings, shape, &first_id) &&
         point->is_id;
}

bool knn_graph_search_answer(knn_job *job, knn_graph_search *search, const knn_settings *settings,
                             knn_point *point, sqlite3_value *argument) {
  knn_graph *graph = search->graph;
  if ((search->trusted != graph && !knn_graph_stands(graph)) ||
      !same_lists(settings, &graph->settings) ||
      !is_stored_id(job, graph, settings, point, argument) ||
      !knn_store_find(job, graph, KNN_RECORD_LIST, &point->value, &search->list))
    return knn_ok(&job->ctx);
  knn_record start = search->list.record;
  search->count = 0;
  while (search->count < settings->engine.k && knn_stored_next(job, graph, &search->list))
    search->count++;
  /* A list shorter than the graph's k has every eligible row. */
  search->answered =
      search->count == settings->engine.k || search->count < graph->settings.engine.k;
  search->list.record = start;
  if (search->answered && knn_stored_next(job, graph, &search->list)) search->trusted = graph;
  if (search->answered) report_stored(job, graph);
  return knn_ok(&job->ctx);
}

void knn_graph_search_free(knn_graph_search *search) {
  knn_graph_search_end(search);
  sqlite3_free(search->source);
  knn_free(search->list.bytes);
}
