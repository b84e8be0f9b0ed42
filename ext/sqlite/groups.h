/* Numbers the values of `group_by` from 0, with one number for those that `R.g = S.g` finds equal.
 */
#ifndef KNN_SQLITE_GROUPS_H
#define KNN_SQLITE_GROUPS_H

#include "sqlite/ids.h"
#include "sqlite/source.h"

typedef struct knn_group_slot {
  uint32_t hash, number; /* the number is one too high, so that 0 is a free slot */
} knn_group_slot;

/* Starts all zero. */
typedef struct knn_groups {
  bool numeric, textual; /* which affinity the comparison applies, if any */
  knn_collation collation;
  knn_ids values; /* by number */
  knn_group_slot *slots;
  size_t slot_count;
  sqlite3_stmt *compare; /* for text under an application's collation, which has no hash... */
  uint32_t *sorted;      /* ...so its numbers are kept in that order */
  size_t sorted_count, sorted_capacity;
} knn_groups;

/* Finds out how the two sources' groups compare. Does nothing without `group_by`. */
bool knn_groups_start(knn_job *job, knn_groups *groups, const knn_source *r, const knn_source *s);

/* `value` is not NULL. */
bool knn_group_number(knn_job *job, knn_groups *groups, const knn_value *value, uint32_t *number);

/* Leaves it all zero. */
void knn_groups_free(knn_context *ctx, knn_groups *groups);

#endif
