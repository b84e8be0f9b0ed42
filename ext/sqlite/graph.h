/* One knn_graph on one connection. Each layer uses only those below it:
 *
 *   graph_table    the virtual table
 *   graph_search   its use as the S of a search
 *   graph_cursor   its reads, from stored lists or from a draft
 *   graph_check    the integrity check
 *   graph_walk     a cursor's way through stored lists
 *   graph_save     refresh and rebuild
 *   graph_current  whether the stored lists still hold, and what serves if not
 *   graph_draft    the lists that the source has now, from graph_diff and graph_patch
 *   graph_triggers the triggers that notice writes
 *   graph_source   from the module's arguments to the source table
 *   graph_store    records, to and from the shadow tables
 *   graph_shadow   those tables, and the state
 *   graph_format   the bytes of a record
 *
 * A database file may be a stranger's, and our statements run as top-level SQL. So nothing is read
 * or written before it has been seen to be an ordinary table, under the schema now in force. */
#ifndef KNN_SQLITE_GRAPH_H
#define KNN_SQLITE_GRAPH_H

#include "sqlite/source.h"
#include "sqlite/watch.h"

#define KNN_GRAPH_MODULE "knn_graph"
#define KNN_RECALL_UNIT 1000000

/* What the state table holds. */
typedef struct knn_graph_state {
  int64_t rows;      /* how many have lists; negative if nothing is stored */
  int64_t key_types; /* as in knn_ids */
  int64_t token;     /* what the change token was when the lists were stored */
  int64_t drift;     /* rows removed or changed since all lists were last computed */
  int64_t dimensions;
  int64_t recall;               /* as it was then measured, in units of 1 / KNN_RECALL_UNIT */
  char *table, *vector, *group; /* the source's names, which follow renames; any may be NULL */
  char *guard;                  /* the index that forbids sqlite3_blob_write() */
} knn_graph_state;

enum { KNN_GRAPH_QUERIES = 9, KNN_GRAPH_QUERIED_TABLES = 4 };

typedef struct knn_graph {
  sqlite3_vtab base;
  knn_connection *connection;
  char *schema, *name;
  char *declared_source, *options; /* the module's arguments */

  /* Found again whenever the schema changes. */
  bool known;
  sqlite3_stmt *schema_probe, *row_probe, *state_query, *token_query;
  sqlite3_stmt *statements[KNN_GRAPH_QUERIED_TABLES][KNN_GRAPH_QUERIES]; /* graph_store's */
  knn_settings settings;
  char *source_text;
  knn_source source;
  bool watched; /* the triggers are as they were made, and have been all along */

  /* Found again whenever the data may have changed. */
  knn_watch quiet; /* says when it cannot have */
  knn_graph_state state;
  bool has_token;
  int64_t token;
  struct knn_draft *draft; /* for this version of the source, if one has been needed */

  unsigned saves; /* by this connection */
  int walkers;    /* cursors that are between one stored record and the next */
} knn_graph;

/* Whether records hold keys of any type, and the keys table gives their slots. */
static inline bool knn_keys_typed(int64_t key_types) {
  return key_types & ~(1 << SQLITE_INTEGER);
}

#endif
