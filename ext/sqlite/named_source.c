#include "sqlite/named_source.h"

#include "base/memory.h"
#include "sqlite/words.h"

/* What a column's first value that is not NULL or empty looks like, least promising first. */
typedef enum content { HOLDS_OTHER, HOLDS_NOTHING, HOLDS_JSON, HOLDS_BLOBS } content;

typedef struct column {
  char *name;
  bool key, hidden, meant_for_blobs;
  bool candidate; /* for the vector */
  content content;
} column;

typedef struct relation {
  knn_job *job;
  knn_source *source;
  column *columns;
  size_t count, capacity;
} relation;

static bool has_schema(knn_job *job, const char *name) {
  return !sqlite3_stricmp(name, "temp") || sqlite3_txn_state(job->connection->db, name) >= 0;
}

/* The list has main, then temp, then what is attached; SQL looks in temp first. */
static bool find_table(relation *table, const char *schema, const char *name) {
  enum { SCHEMA, NAME, TYPE, WITHOUT_ROWID = 4 };
  knn_job *job = table->job;
  knn_source *source = table->source;
  sqlite3_stmt *list = schema ? knn_job_prepare(job, "PRAGMA \"%w\".table_list(%Q)", schema, name)
                              : knn_job_prepare(job, "PRAGMA table_list(%Q)", name);
  while (knn_job_step(job, list)) {
    if (source->table && strcmp(knn_job_text(job, list, SCHEMA), "temp") != 0) continue;
    const char *type = knn_job_text(job, list, TYPE);
    source->kind = !strcmp(type, "view")      ? KNN_SOURCE_VIEW
                   : !strcmp(type, "virtual") ? KNN_SOURCE_VIRTUAL
                                              : KNN_SOURCE_TABLE;
    table->source->without_rowid = sqlite3_column_int(list, WITHOUT_ROWID);
    knn_job_copy(job, &source->schema, knn_job_text(job, list, SCHEMA));
    knn_job_copy(job, &source->table, knn_job_text(job, list, NAME));
  }
  sqlite3_finalize(list);
  if (!source->table) return knn_source_refuse(job, source, "no such table: %s", name);
  return knn_ok(&job->ctx);
}

static bool list_columns(relation *table) {
  enum { NAME = 1, TYPE, KEY = 5, HIDDEN };
  knn_job *job = table->job;
  sqlite3_stmt *list = knn_job_prepare(job, "PRAGMA \"%w\".table_xinfo(%Q)", table->source->schema,
                                       table->source->table);
  while (knn_job_step(job, list) && knn_reserve(&job->ctx, &table->columns, &table->capacity,
                                                table->count + 1, sizeof(column))) {
    column *added = &table->columns[table->count++];
    const char *type = knn_job_text(job, list, TYPE);
    *added = (column){.key = sqlite3_column_int(list, KEY) > 0,
                      .hidden = sqlite3_column_int(list, HIDDEN) == 1,
                      .meant_for_blobs = !*type || !sqlite3_strlike("%BLOB%", type, 0)};
    knn_job_copy(job, &added->name, knn_job_text(job, list, NAME));
  }
  sqlite3_finalize(list);
  return knn_ok(&job->ctx);
}

static const char *column_named(const relation *table, const char *name) {
  for (size_t i = 0; i < table->count; i++)
    if (!sqlite3_stricmp(table->columns[i].name, name)) return table->columns[i].name;
  return NULL;
}

static const char *required_column(const relation *table, const char *name) {
  const char *found = column_named(table, name);
  if (found) return found;
  knn_word_list names = {""};
  for (size_t i = 0; i < table->count; i++) knn_word_list_add(&names, table->columns[i].name);
  knn_source_refuse(table->job, table->source, "no such column: %s; it has %s", name, names.text);
  return NULL;
}

/* A name for the rowid that no column has taken, or NULL. A virtual table that declares a column
 * `rowid`, as vec0 does, means that one. */
static const char *rowid_name(const relation *table) {
  static const char *const names[] = {"rowid", "_rowid_", "oid"};
  if (table->source->kind == KNN_SOURCE_VIEW || table->source->without_rowid) return NULL;
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (table->source->kind == KNN_SOURCE_VIRTUAL || !column_named(table, names[i]))
      return names[i];
  return NULL;
}

static bool choose_id(const relation *table) {
  knn_source *source = table->source;
  const char *id = NULL;
  size_t keys = 0;
  for (size_t i = 0; i < table->count; i++)
    if (table->columns[i].key && !keys++) id = table->columns[i].name;
  if (keys != 1) id = column_named(table, "id");
  source->declared_key = keys == 1 && source->kind == KNN_SOURCE_TABLE;
  source->unique_ids = source->declared_key || (!id && source->kind == KNN_SOURCE_TABLE);
  source->rowid_name = rowid_name(table);
  if (!id) id = source->rowid_name;
  if (!id && source->kind == KNN_SOURCE_VIEW && table->count) id = table->columns[0].name;
  if (id) return knn_job_copy(table->job, &source->id_column, id);
  return knn_source_refuse(table->job, source,
                           "it has no single-column primary key, column named id or rowid; "
                           "give a query such as 'SELECT key, vector FROM ...'");
}

static content content_of(knn_job *job, sqlite3_stmt *row, int index) {
  int type = sqlite3_column_type(row, index);
  if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) return HOLDS_OTHER;
  if (!sqlite3_column_bytes(row, index)) return HOLDS_NOTHING;
  if (type == SQLITE_BLOB) return HOLDS_BLOBS;
  const char *text = knn_skip_space(knn_job_text(job, row, index));
  if (*text != '[') return HOLDS_OTHER;
  char first = *knn_skip_space(text + 1);
  if (first == ']') return HOLDS_NOTHING;
  return first == '-' || (first >= '0' && first <= '9') ? HOLDS_JSON : HOLDS_OTHER;
}

static content best_content(const relation *table) {
  content best = HOLDS_OTHER;
  for (const column *each = table->columns; each < table->columns + table->count; each++)
    if (each->candidate && each->content > best) best = each->content;
  return best;
}

static void look_at_first_row(relation *table) {
  knn_job *job = table->job;
  sqlite3_stmt *rows = knn_job_prepare(job, "SELECT * FROM \"%w\".\"%w\"", table->source->schema,
                                       table->source->table);
  bool found = knn_job_step(job, rows);
  int index = 0;
  for (column *each = table->columns; each < table->columns + table->count; each++)
    if (!each->hidden) each->content = found ? content_of(job, rows, index++) : HOLDS_NOTHING;
  sqlite3_finalize(rows);
}

static void look_further(const relation *table, column *unknown) {
  knn_job *job = table->job;
  sqlite3_stmt *rows =
      knn_job_prepare(job, "SELECT \"%w\" FROM \"%w\".\"%w\" WHERE length(\"%w\")", unknown->name,
                      table->source->schema, table->source->table, unknown->name);
  while (unknown->content == HOLDS_NOTHING && knn_job_step(job, rows))
    unknown->content = content_of(job, rows, 0);
  sqlite3_finalize(rows);
}

/* Returns how many there are. */
static size_t mark_candidates(relation *table, const char *group_by) {
  size_t count = 0;
  for (column *each = table->columns; each < table->columns + table->count; each++) {
    each->candidate = !each->key && !each->hidden &&
                      sqlite3_stricmp(each->name, table->source->id_column) &&
                      sqlite3_stricmp(each->name, group_by);
    each->content = HOLDS_NOTHING;
    count += each->candidate;
  }
  return count;
}

static void inspect_candidates(relation *table) {
  look_at_first_row(table);
  /* Finding that a column is all NULL takes a whole scan, so beside a column of BLOBs only those
   * declared with no type or as BLOBs get one. */
  bool blobs_seen = best_content(table) == HOLDS_BLOBS;
  for (column *each = table->columns; each < table->columns + table->count; each++)
    if (each->candidate && each->content == HOLDS_NOTHING && (each->meant_for_blobs || !blobs_seen))
      look_further(table, each);
}

static const char *find_vector_column(relation *table, const char *group_by) {
  if (mark_candidates(table, group_by) > 1) inspect_candidates(table);
  content best = best_content(table);
  knn_word_list names = {""};
  const column *chosen = NULL;
  size_t rivals = 0;
  size_t meant = 0;
  for (const column *each = table->columns; each < table->columns + table->count; each++) {
    if (!each->candidate || each->content != best) continue;
    if (!chosen || (each->meant_for_blobs && !chosen->meant_for_blobs)) chosen = each;
    knn_word_list_add(&names, each->name);
    rivals++;
    meant += each->meant_for_blobs;
  }
  table->source->guessed = rivals > 1 && meant != 1;
  /* Among columns with nothing in them any will do, since the source then has no vectors. */
  if (chosen && (best == HOLDS_NOTHING || (best != HOLDS_OTHER && rivals == 1)))
    return chosen->name;
  if (!chosen || best == HOLDS_OTHER)
    knn_source_refuse(table->job, table->source, "no column holds BLOBs or JSON arrays");
  else
    knn_source_refuse(table->job, table->source,
                      "several columns could be the vector: %s; name one, as in '%s.%s'",
                      names.text, table->source->table, chosen->name);
  return NULL;
}

static void append_key_order(const relation *table, sqlite3_str *sql) {
  enum { NAME = 2, DESCENDING, COLLATION, KEY };
  knn_job *job = table->job;
  sqlite3_stmt *key = knn_job_prepare(job, "PRAGMA \"%w\".index_xinfo(%Q)", table->source->schema,
                                      table->source->table);
  for (const char *lead = " ORDER BY"; knn_job_step(job, key) && sqlite3_column_int(key, KEY);
       lead = ",")
    sqlite3_str_appendf(sql, "%s t.\"%w\" COLLATE \"%w\" %s", lead, knn_job_text(job, key, NAME),
                        knn_job_text(job, key, COLLATION),
                        sqlite3_column_int(key, DESCENDING) ? "DESC" : "ASC");
  sqlite3_finalize(key);
}

static bool prepare_scan(const relation *table, const char *group) {
  knn_job *job = table->job;
  knn_source *source = table->source;
  sqlite3_str *sql = sqlite3_str_new(job->connection->db);
  sqlite3_str_appendf(sql, "SELECT t.\"%w\", t.\"%w\"", source->id_column, source->vector_column);
  if (group) sqlite3_str_appendf(sql, ", t.\"%w\"", group);
  sqlite3_str_appendf(sql, " FROM \"%w\".\"%w\" AS t", source->schema, source->table);
  if (source->kind == KNN_SOURCE_TABLE && table->source->without_rowid) {
    append_key_order(table, sql);
  } else if (source->kind == KNN_SOURCE_TABLE) {
    sqlite3_str_appendall(sql, " NOT INDEXED");
    if (source->rowid_name) sqlite3_str_appendf(sql, " ORDER BY t.%s", source->rowid_name);
  }
  char *text = knn_job_allocated(job, sqlite3_str_finish(sql));
  source->rows = knn_job_prepare(job, "%s", text);
  source->group_index = group ? 2 : -1;
  sqlite3_free(text);
  return source->rows;
}

static bool choose_columns(relation *table, const char *vector, const char *group_by) {
  if (!list_columns(table) || !choose_id(table)) return false;
  if (group_by && !required_column(table, group_by)) return false;
  vector = vector ? required_column(table, vector) : find_vector_column(table, group_by);
  return vector && knn_job_copy(table->job, &table->source->vector_column, vector);
}

static void free_columns(relation *table) {
  for (size_t i = 0; i < table->count; i++) sqlite3_free(table->columns[i].name);
  knn_free(table->columns);
}

knn_prospect knn_table_prospect(knn_job *job, const char *schema, const char *name) {
  knn_source source = {.schema = (char *)schema, .table = (char *)name, .id_column = "id"};
  relation table = {.job = job, .source = &source};
  knn_prospect prospect = KNN_NO_VECTORS;
  if (list_columns(&table) && mark_candidates(&table, NULL)) {
    inspect_candidates(&table);
    for (const column *each = table.columns; each < table.columns + table.count; each++)
      if (each->candidate && each->meant_for_blobs && each->content == HOLDS_NOTHING)
        prospect = KNN_EMPTY_BLOB_COLUMN;
    if (best_content(&table) >= HOLDS_JSON) prospect = KNN_HAS_VECTORS;
  }
  free_columns(&table);
  return prospect;
}

bool knn_named_source_open(knn_job *job, knn_source *source, const char *const *parts, int count,
                           const char *group_by) {
  int qualified = count == 3 || (count == 2 && has_schema(job, parts[0]));
  if (count == 3 && !has_schema(job, parts[0]))
    return knn_source_refuse(job, source, "no such schema: %s", parts[0]);
  const char *vector = count - qualified == 2 ? parts[count - 1] : NULL;
  relation table = {.job = job, .source = source};
  bool opened = find_table(&table, qualified ? parts[0] : NULL, parts[qualified]) &&
                choose_columns(&table, vector, group_by) && prepare_scan(&table, group_by);
  free_columns(&table);
  return opened;
}
