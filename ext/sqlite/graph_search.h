/* A knn_graph as the S of knn_search and npsim_knn. */
#ifndef KNN_SQLITE_GRAPH_SEARCH_H
#define KNN_SQLITE_GRAPH_SEARCH_H

#include "sqlite/graph_store.h"
#include "sqlite/point.h"

/* One cursor's use of graphs. Starts all zero. */
typedef struct knn_graph_search {
  knn_graph *graph; /* between begin and end, if S is one */
  sqlite3_stmt *pin;
  char *source;             /* the text of that graph's source, which lasts until the next begin */
  const knn_graph *trusted; /* whose lists this statement has used, and so goes on using */
  knn_stored list;
  size_t count; /* of the list's entries that are the answer */
  bool answered;
} knn_graph_search;

/* Sets `graph` if `text` names one. Returns knn_ok(). */
bool knn_graph_search_named(knn_job *job, knn_graph_search *search, const char *text);

/* Sets `graph` if `table`, written "schema"."table", has an exact and unfiltered one of `metric`.
 */
bool knn_graph_search_default(knn_job *job, knn_graph_search *search, const char *table,
                              knn_metric metric);

/* Lays a search's options over those of its graph. */
bool knn_graph_search_settings(knn_job *job, const knn_graph *graph, knn_settings *settings,
                               sqlite3_value *options);

/* Sets `answered` if the point is an id whose stored list is current and long enough. The list is
 * then at its first entry, and knn_record_decode() moves it on. */
bool knn_graph_search_answer(knn_job *job, knn_graph_search *search, const knn_settings *settings,
                             knn_point *point, sqlite3_value *argument);

/* Lets go of the graph. Call it before anything else uses the connection. */
void knn_graph_search_end(knn_graph_search *search);

void knn_graph_search_free(knn_graph_search *search);

/* Frees what the connection remembers. Call it in the xDisconnect of each table that searches. */
void knn_graph_links_clear(knn_connection *connection);

#endif
