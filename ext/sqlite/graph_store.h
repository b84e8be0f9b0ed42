/* The records in a graph's shadow tables. Between calls no statement is left running. */
#ifndef KNN_SQLITE_GRAPH_STORE_H
#define KNN_SQLITE_GRAPH_STORE_H

#include "sqlite/graph_format.h"
#include "sqlite/graph_shadow.h"
#include "sqlite/ids.h"

/* Finalizes its statements. */
void knn_store_close(knn_graph *graph);

/* A record with bytes of its own. Starts all zero; knn_free() the bytes. */
typedef struct knn_stored {
  knn_record record;
  int64_t slot;
  uint8_t *bytes;
  size_t size, capacity;
  bool in_order; /* quicker for ascending slots, but call knn_store_rest() after the last fetch */
} knn_stored;

/* Reads the record that belongs to `owner`. False, with no error, if the row has none. */
bool knn_store_find(knn_job *job, knn_graph *graph, knn_record_kind kind, const knn_value *owner,
                    knn_stored *stored);

/* The same where it is damage if there is none. */
bool knn_store_fetch(knn_job *job, knn_graph *graph, knn_record_kind kind, const knn_value *owner,
                     knn_stored *stored);

void knn_store_rest(knn_graph *graph);

/* Moves to a record's next entry. False at its end, or on an error. */
static inline bool knn_stored_next(knn_job *job, const knn_graph *graph, knn_stored *stored) {
  if (stored->record.next == stored->record.end) return false;
  return knn_record_decode(&stored->record) ||
         knn_graph_damaged(job, graph, "a record is malformed");
}

/* The stored rows in their order. Starts all zero; knn_free() the chunk's bytes. */
typedef struct knn_roster {
  knn_stored chunk;
  int64_t chunks, rows; /* so far */
} knn_roster;

/* Leaves the next row's key and fingerprint in the chunk's record. False at the end. */
bool knn_roster_next(knn_job *job, knn_graph *graph, knn_roster *roster);

/* Adds every stored key that SQL's `=` could find equal to `wanted`, and perhaps some others. */
bool knn_store_matches(knn_job *job, knn_graph *graph, const knn_value *wanted,
                       knn_collation collation, knn_ids *matches);

/* Whether each table has as many rows as the state says. */
bool knn_store_check_counts(knn_job *job, knn_graph *graph);

/* The slot of a row's records, which it is given if it has none. If `is_new`, it has none. */
bool knn_store_claim(knn_job *job, knn_graph *graph, const knn_value *key, bool is_new,
                     int64_t *slot);

/* Writing a record: begin, add each entry, put. */
void knn_stored_begin(knn_stored *stored, const knn_graph *graph, knn_record_kind kind,
                      int64_t slot);
bool knn_stored_add(knn_job *job, knn_stored *stored, const knn_value *key, uint64_t word);
bool knn_store_put(knn_job *job, knn_graph *graph, const knn_value *owner, knn_stored *stored);

/* These remove one row's records, the roster from a chunk on, and everything but the state. */
bool knn_store_remove(knn_job *job, knn_graph *graph, const knn_value *key);
bool knn_store_cut_roster(knn_job *job, knn_graph *graph, int64_t chunks);
bool knn_store_clear(knn_job *job, knn_graph *graph);

#endif
