/* A source, R or S: from its text to a statement that yields its ids and vectors. */
#ifndef KNN_SQLITE_SOURCE_H
#define KNN_SQLITE_SOURCE_H

#include "sqlite/options.h"
#include "sqlite/value.h"

typedef enum knn_source_kind {
  KNN_SOURCE_QUERY,
  KNN_SOURCE_VIEW,
  KNN_SOURCE_VIRTUAL,
  KNN_SOURCE_TABLE
} knn_source_kind;

enum { KNN_ID_INDEX, KNN_VECTOR_INDEX };

typedef struct knn_source {
  const char *text;  /* the caller's, which outlives it */
  knn_literal label; /* how messages name it */
  knn_source_kind kind;
  char *schema, *table, *id_column, *vector_column; /* NULL for a query */
  bool declared_key; /* the id is an ordinary table's whole primary key */
  bool without_rowid;
  const char *rowid_name; /* one that no column has taken, or NULL */
  bool guessed;    /* several columns were empty, and any of them may come to hold the vectors */
  bool unique_ids; /* so there is no need to check */
  sqlite3_stmt *rows;
  int group_index; /* the column of `rows` that `group_by` names, or -1 */
  knn_shape shape; /* with 0 dimensions if neither the options nor the declaration say */
} knn_source;

/* The table column that a result column is. The names last as long as the source. */
typedef struct knn_origin {
  const char *schema, *table, *column;
} knn_origin;

/* Close it whether or not this succeeds. */
bool knn_source_open(knn_job *job, knn_source *source, const char *text,
                     const knn_settings *settings);

/* Safe on a source that is all zero. */
void knn_source_close(knn_source *source);

/* Whether two open sources are the same query. */
bool knn_source_same(const knn_source *a, const knn_source *b);

/* False if column `index` is computed, or if SQLite cannot tell. */
bool knn_source_origin(knn_job *job, const knn_source *source, int index, knn_origin *origin);

/* Whether it has a UNION or the like, so that an origin speaks for only some of its rows. */
bool knn_source_is_compound(knn_job *job, const knn_source *source);

/* Brackets whatever runs a source's SQL, to stop it from reaching itself or nesting too deep. */
bool knn_source_enter(knn_job *job, const knn_source *source);
void knn_source_leave(knn_job *job);

/* Records bad input, naming the source. Returns false. */
bool knn_source_refuse(knn_job *job, const knn_source *source, const char *format, ...)
    KNN_PRINTF(3, 4);

#endif
