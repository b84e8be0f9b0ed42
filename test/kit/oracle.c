// The brute force. Both functions here begin with the same nine arguments:
//   r_sql, s_sql, k, metric, type, self, min_distance, radius, group
// A query gives id, vector and perhaps a group. k, min_distance and radius may be NULL.
#include "kit.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static const char *const metric_names[] = {"l2", "cosine", "dot", "l1", "hamming", NULL};
enum { L2, COSINE, DOT, L1, HAMMING };
static const char *const self_names[] = {"excluded", "allowed", "wins_ties", NULL};
enum { SELF_EXCLUDED, SELF_ALLOWED, SELF_WINS_TIES };
static const char *const group_names[] = {"any", "same", "other", NULL};
enum { ANY_GROUP, SAME_GROUP, OTHER_GROUP };

typedef struct {
  char *id, *group; // SQL literals; group is NULL for NULL
  sqlite3_value *blob;
  double *values; // NULL if the row has no usable vector; of length 1 under cosine
  bool integers;  // small enough that every order of summation is exact
} row;

typedef struct {
  row *rows;
  size_t count;
} table;

// One row of S, seen from the current row of R.
typedef struct {
  const row *row;
  long order;             // decides ties
  double distance, slack; // a right answer lies within slack of distance
  bool allowed, listed;
} pair;

typedef struct {
  table r, s;
  size_t k, dimensions;
  int metric, type, self, group;
  double min_distance, radius;
  pair *pairs;
} join;

static char *literal(sqlite3_stmt *query, int column) {
  int type = sqlite3_column_type(query, column);
  if (type == SQLITE_NULL) return NULL;
  if (type == SQLITE_TEXT) return sqlite3_mprintf("%Q", sqlite3_column_text(query, column));
  if (type == SQLITE_INTEGER) return sqlite3_mprintf("%lld", sqlite3_column_int64(query, column));
  if (type == SQLITE_FLOAT) return sqlite3_mprintf("%.17g", sqlite3_column_double(query, column));
  const unsigned char *bytes = sqlite3_column_blob(query, column);
  char *text = sqlite3_mprintf("x'");
  for (int i = 0; i < sqlite3_column_bytes(query, column); i++)
    text = sqlite3_mprintf("%z%02x", text, bytes[i]);
  return sqlite3_mprintf("%z'", text);
}

static void decode(join *j, row *x) {
  size_t d = kit_dimensions(j->type, sqlite3_value_bytes(x->blob));
  if (d == 0) return;
  j->dimensions = d;
  x->values = kit_allocate(d, sizeof *x->values);
  kit_decode(j->type, sqlite3_value_blob(x->blob), d, x->values);
  x->integers = j->metric != COSINE;
  long double squares = 0;
  for (size_t i = 0; i < d; i++) {
    x->integers &= x->values[i] == rint(x->values[i]) && fabs(x->values[i]) < 0x1p17;
    squares += (long double)x->values[i] * x->values[i];
  }
  if (j->metric != COSINE) return;
  long double length = sqrtl(squares);
  if (length > 0) {
    for (size_t i = 0; i < d; i++) x->values[i] = (double)(x->values[i] / length);
  } else {
    free(x->values);
    x->values = NULL;
  }
}

static sqlite3_stmt *prepare(sqlite3_context *call, sqlite3_value *sql) {
  sqlite3 *db = sqlite3_context_db_handle(call);
  sqlite3_stmt *query = NULL;
  if (sqlite3_prepare_v2(db, (const char *)sqlite3_value_text(sql), -1, &query, NULL))
    sqlite3_result_error(call, sqlite3_errmsg(db), -1);
  return query;
}

static bool finalize(sqlite3_context *call, sqlite3_stmt *query) {
  if (sqlite3_finalize(query) == SQLITE_OK) return true;
  sqlite3_result_error(call, sqlite3_errmsg(sqlite3_context_db_handle(call)), -1);
  return false;
}

static bool read_table(sqlite3_context *call, sqlite3_value *sql, join *j, table *t) {
  sqlite3_stmt *query = prepare(call, sql);
  if (!query) return false;
  for (size_t capacity = 0; sqlite3_step(query) == SQLITE_ROW;) {
    if (t->count == capacity) {
      capacity = 2 * capacity + 64;
      row *larger = realloc(t->rows, capacity * sizeof *larger);
      if (!larger) abort();
      t->rows = larger;
    }
    row *x = &t->rows[t->count++];
    *x = (row){.id = literal(query, 0), .blob = sqlite3_value_dup(sqlite3_column_value(query, 1))};
    if (j->group != ANY_GROUP) x->group = literal(query, 2);
    decode(j, x);
  }
  return finalize(call, query);
}

static double number_or(sqlite3_value *value, double otherwise) {
  return sqlite3_value_type(value) == SQLITE_NULL ? otherwise : sqlite3_value_double(value);
}

static bool open_join(sqlite3_context *call, sqlite3_value **argv, join *j) {
  *j = (join){.k = (size_t)number_or(argv[2], 1e18),
              .metric = kit_choose(call, argv[3], metric_names),
              .type = kit_choose(call, argv[4], kit_type_names),
              .self = kit_choose(call, argv[5], self_names),
              .min_distance = number_or(argv[6], -INFINITY),
              .radius = number_or(argv[7], INFINITY),
              .group = kit_choose(call, argv[8], group_names)};
  if (j->metric < 0 || j->type < 0 || j->self < 0 || j->group < 0) return false;
  if (!read_table(call, argv[0], j, &j->r) || !read_table(call, argv[1], j, &j->s)) return false;
  j->pairs = kit_allocate(j->s.count, sizeof *j->pairs);
  return true;
}

static void free_table(table *t) {
  for (size_t i = 0; i < t->count; i++) {
    sqlite3_free(t->rows[i].id);
    sqlite3_free(t->rows[i].group);
    sqlite3_value_free(t->rows[i].blob);
    free(t->rows[i].values);
  }
  free(t->rows);
}

static void close_join(join *j) {
  free_table(&j->r);
  free_table(&j->s);
  free(j->pairs);
}

static void measure(const join *j, const row *from, pair *p) {
  const double *x = from->values, *y = p->row->values;
  double sum = 0, magnitude = 0;
  if (j->metric == L2)
    for (size_t i = 0; i < j->dimensions; i++) sum += (x[i] - y[i]) * (x[i] - y[i]);
  else if (j->metric == L1 || j->metric == HAMMING)
    for (size_t i = 0; i < j->dimensions; i++) sum += fabs(x[i] - y[i]);
  else
    for (size_t i = 0; i < j->dimensions; i++) sum -= x[i] * y[i], magnitude += fabs(x[i] * y[i]);
  p->distance = j->metric == L2 ? sqrt(sum) : j->metric == COSINE ? fmin(fmax(1 + sum, 0), 2) : sum;
  double scale = j->metric == DOT ? magnitude : j->metric == COSINE ? 1 : p->distance;
  if (!from->integers || !p->row->integers)
    p->slack = scale * DBL_EPSILON * (8 + (double)j->dimensions / 4);
}

static bool groups_match(const join *j, const row *x, const row *y) {
  if (j->group == ANY_GROUP) return true;
  return x->group && y->group && (strcmp(x->group, y->group) == 0) == (j->group == SAME_GROUP);
}

static void measure_all(join *j, const row *x) {
  for (size_t i = 0; i < j->s.count; i++) {
    const row *y = &j->s.rows[i];
    bool self = j->self != SELF_ALLOWED && strcmp(x->id, y->id) == 0;
    pair *p = &j->pairs[i];
    *p = (pair){.row = y, .order = self ? -1 : (long)i};
    p->allowed =
        x->values && y->values && groups_match(j, x, y) && !(self && j->self == SELF_EXCLUDED);
    if (p->allowed) measure(j, x, p);
  }
}

static bool in_range(const join *j, double distance, double slack) {
  return distance - slack >= j->min_distance && distance + slack <= j->radius;
}

static int by_distance(const void *left, const void *right) {
  const pair *a = left, *b = right;
  if (a->distance != b->distance) return a->distance < b->distance ? -1 : 1;
  return (a->order > b->order) - (a->order < b->order);
}

// kit_brute_force(...): appends the join's rows to temp.expected(r_id, s_id, rank, distance).
void kit_brute_force(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  sqlite3 *db = sqlite3_context_db_handle(call);
  join j;
  bool ok = open_join(call, argv, &j);
  for (size_t i = 0; ok && i < j.r.count; i++) {
    measure_all(&j, &j.r.rows[i]);
    qsort(j.pairs, j.s.count, sizeof *j.pairs, by_distance);
    size_t rank = 0;
    for (const pair *p = j.pairs; ok && p < j.pairs + j.s.count && rank < j.k; p++) {
      if (!p->allowed || !in_range(&j, p->distance, 0)) continue;
      char *sql = sqlite3_mprintf("INSERT INTO temp.expected VALUES (%s, %s, %d, ?)",
                                  j.r.rows[i].id, p->row->id, (int)++rank);
      sqlite3_stmt *insert = NULL;
      if (sqlite3_prepare_v2(db, sql, -1, &insert, NULL)) abort();
      sqlite3_bind_double(insert, 1, p->distance);
      sqlite3_step(insert);
      ok = finalize(call, insert);
      sqlite3_free(sql);
    }
  }
  close_join(&j);
}

// The rows under test, with one row of look-ahead.
typedef struct {
  sqlite3_stmt *query;
  char *r_id; // NULL at the end
  pair *list; // the current row of R's neighbours, with their reported distances
  size_t count;
} answer;

static void advance(answer *a) {
  sqlite3_free(a->r_id);
  a->r_id = sqlite3_step(a->query) == SQLITE_ROW ? literal(a->query, 0) : NULL;
}

static pair *find_pair(const join *j, const answer *a) {
  char *id = literal(a->query, 1);
  pair *found = NULL;
  size_t guess = (size_t)sqlite3_column_int64(a->query, 1) - 1; // right when ids count from 1
  if (id && guess < j->s.count && strcmp(id, j->s.rows[guess].id) == 0) found = &j->pairs[guess];
  for (size_t i = 0; id && !found && i < j->s.count; i++)
    if (strcmp(id, j->s.rows[i].id) == 0) found = &j->pairs[i];
  sqlite3_free(id);
  return found;
}

// The check functions return NULL, or a fault from sqlite3_mprintf.
static char *check_listed(const join *j, answer *a) {
  pair *p = find_pair(j, a);
  if (!p) return sqlite3_mprintf("rank %d is not a row of S", (int)a->count + 1);
  pair reported = *p;
  reported.distance = sqlite3_column_double(a->query, 3);
  const char *fault = NULL;
  if (p->listed)
    fault = "is listed twice";
  else if (!p->allowed || !in_range(j, reported.distance, 0))
    fault = "is not eligible";
  else if (a->count == j->k)
    fault = "is past k";
  else if (sqlite3_column_int64(a->query, 2) != (sqlite3_int64)a->count + 1)
    fault = "has another rank";
  else if (sqlite3_column_type(a->query, 3) != SQLITE_FLOAT ||
           fabs(reported.distance - p->distance) > p->slack)
    fault = "has a wrong distance";
  else if (a->count && by_distance(&a->list[a->count - 1], &reported) > 0)
    fault = "is out of order";
  if (fault)
    return sqlite3_mprintf("s_id %s at rank %d %s (reported %!.17g, true %!.17g)", p->row->id,
                           (int)a->count + 1, fault, reported.distance, p->distance);
  p->listed = true;
  a->list[a->count++] = reported;
  return NULL;
}

// Whether p precedes a listed row however the distances were rounded.
static bool surely_precedes(const join *j, const pair *p, const answer *a) {
  pair farthest = *p;
  farthest.distance += p->slack;
  const pair *last = &a->list[a->count - 1];
  if (by_distance(&farthest, last) < 0) return true;
  if (p->distance - p->slack > last->distance) return false;
  for (const pair *q = a->list; q <= last; q++) {
    bool duplicate = !memcmp(p->row->values, q->row->values, j->dimensions * sizeof(double)) &&
                     !memcmp(sqlite3_value_blob(p->row->blob), sqlite3_value_blob(q->row->blob),
                             sqlite3_value_bytes(p->row->blob));
    if (duplicate && p->order < q->order) return true;
  }
  return false;
}

static char *check_row(join *j, size_t position, answer *a) {
  const row *x = &j->r.rows[position];
  measure_all(j, x);
  for (a->count = 0; a->r_id && strcmp(a->r_id, x->id) == 0; advance(a)) {
    char *fault = check_listed(j, a);
    if (fault) return fault;
  }
  for (const pair *p = j->pairs; j->k && p < j->pairs + j->s.count; p++)
    if (p->allowed && !p->listed && in_range(j, p->distance, p->slack) &&
        (a->count < j->k || surely_precedes(j, p, a)))
      return sqlite3_mprintf("s_id %s at distance %!.17g is missing from its %d rows", p->row->id,
                             p->distance, (int)a->count);
  return NULL;
}

// kit_check(..., sql): 'ok' if sql gives the join's r_id, s_id, rank, distance; else a fault.
void kit_check(sqlite3_context *call, int argc, sqlite3_value **argv) {
  join j;
  answer a = {0};
  if (open_join(call, argv, &j)) a.query = prepare(call, argv[argc - 1]);
  if (a.query) {
    a.list = kit_allocate(j.s.count, sizeof *a.list);
    advance(&a);
    char *fault = NULL;
    for (size_t i = 0; !fault && i < j.r.count; i++) {
      fault = check_row(&j, i, &a);
      if (fault) fault = sqlite3_mprintf("r_id %s: %z", j.r.rows[i].id, fault);
    }
    if (!fault && a.r_id) fault = sqlite3_mprintf("r_id %s is out of R's order", a.r_id);
    if (finalize(call, a.query))
      sqlite3_result_text(call, fault ? fault : "ok", -1, SQLITE_TRANSIENT);
    sqlite3_free(fault);
  }
  sqlite3_free(a.r_id);
  free(a.list);
  close_join(&j);
}
