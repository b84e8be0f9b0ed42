/* From an id to its position. Ascending integers need no index; for other ids one is built when
 * it is first needed. */
#ifndef KNN_SQLITE_ID_FINDER_H
#define KNN_SQLITE_ID_FINDER_H

#include "sqlite/buckets.h"
#include "sqlite/ids.h"

/* Serves one finished list of ids. Starts all zero. */
typedef struct knn_id_finder {
  knn_buckets collated[KNN_OTHER_COLLATION];
  knn_buckets numeric; /* with text read as numbers */
} knn_id_finder;

/* Positions in ascending order. Starts all zero; knn_free() the items. */
typedef struct knn_positions {
  uint32_t *items;
  size_t count, capacity;
} knn_positions;

/* Where exactly this id is, or KNN_NO_ROW. */
bool knn_id_position(knn_job *job, knn_id_finder *finder, knn_ids *ids, const knn_value *id,
                     uint32_t *position);

/* Every id that SQL's `=` could find equal to `wanted` under a built-in collation. A virtual table
 * is not told the affinity, so a number also finds text that reads as it: let SQLite check. */
bool knn_id_matches(knn_job *job, knn_id_finder *finder, knn_ids *ids, const knn_value *wanted,
                    knn_collation collation, knn_positions *matches);

void knn_id_finder_free(knn_context *ctx, knn_id_finder *finder);

/* Whether an id occurs twice in two lists taken together, and if so which. False on an error. */
bool knn_ids_repeat(knn_job *job, knn_ids *const lists[2], knn_literal *repeated);

#endif
