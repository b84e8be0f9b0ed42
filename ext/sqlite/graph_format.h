/* The bytes of a stored graph, format 1. Databases keep them for good: docs/graph.md defines them,
 * test/graph_v1.db pins them, and any change needs a new format number. Nothing here calls SQLite.
 *
 *   record      = entry* checksum
 *   entry       = key [word]       8 bytes, little-endian; reverse records have no words
 *   key         = varint           plain: zigzag of (key - the previous key, or the slot at first)
 *               | type value       typed: 1 or 2 and 8 bytes, 3 or 4 and a varint size and bytes
 *   checksum    = 4 bytes          of the entries, the record's kind and its owner */
#ifndef KNN_SQLITE_GRAPH_FORMAT_H
#define KNN_SQLITE_GRAPH_FORMAT_H

#include "sqlite/value.h"

#define KNN_GRAPH_FORMAT 1

typedef enum knn_record_kind {
  KNN_RECORD_LIST,    /* a row's neighbours, nearest first; each word is a distance */
  KNN_RECORD_REVERSE, /* the rows that list it, in the source's order */
  KNN_RECORD_ROSTER,  /* a run of the source's rows, in order; each word is a fingerprint */
  KNN_RECORD_KINDS
} knn_record_kind;

/* A record being read or written. */
typedef struct knn_record {
  knn_record_kind kind;
  bool typed;
  uint64_t previous;         /* starts as the record's slot */
  const uint8_t *next, *end; /* the entries yet to read */
  knn_value key;             /* of the entry last read; its bytes are the record's */
  union {
    uint64_t word;
    double distance;
  };
} knn_record;

/* Reads one entry, from any bytes at all. False if it is malformed or there is none. */
bool knn_record_decode(knn_record *record);

/* Writes one entry to `out`, which has knn_entry_room(key) bytes, and returns its end. */
uint8_t *knn_record_encode(knn_record *record, const knn_value *key, uint64_t word, uint8_t *out);

static inline size_t knn_entry_room(const knn_value *key) {
  return key->size + 24;
}

/* A roster record's owner is its slot. */
uint32_t knn_record_checksum(const knn_record *record, const knn_value *owner, const void *entries,
                             size_t size);

/* Tells types apart, unlike knn_value_hash(). */
uint64_t knn_graph_hash_value(uint64_t seed, const knn_value *value);

/* `group` is NULL without `group_by`. */
uint64_t knn_graph_fingerprint(const knn_value *key, const knn_value *group, knn_shape shape,
                               const void *vector);

#endif
