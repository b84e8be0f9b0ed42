/* A source, read completely and kept: the engine's snapshot, and the ids that go with it. */
#ifndef KNN_SQLITE_DATASET_H
#define KNN_SQLITE_DATASET_H

#include "join/snapshot.h"
#include "sqlite/groups.h"
#include "sqlite/id_finder.h"
#include "sqlite/reader.h"

/* Starts all zero. */
typedef struct knn_dataset {
  knn_snapshot snapshot; /* with 0 dimensions if the source has no vector and states no size */
  knn_ids ids;           /* by position in the snapshot */
  knn_ids skipped;       /* of the rows that take no part */
  knn_id_finder finder;  /* for `ids` */
} knn_dataset;

/* Reads as knn_source_read() does, and refuses an id that repeats. `groups` has been started.
 * For f32, the snapshot may be set to start out narrowed. */
bool knn_dataset_load(knn_job *job, knn_dataset *dataset, knn_source *source,
                      const knn_settings *settings, knn_type type, knn_groups *groups);

/* Is given each row that takes part, with its group's number if it has one. */
typedef bool knn_vector_sink(knn_job *job, void *state, const knn_source_row *row,
                             const uint32_t *group);

/* The same, but the vectors go to `sink` instead of the snapshot. */
bool knn_dataset_read(knn_job *job, knn_dataset *dataset, knn_source *source,
                      const knn_settings *settings, knn_type type, knn_groups *groups,
                      knn_vector_sink *sink, void *state);

void knn_dataset_free(knn_context *ctx, knn_dataset *dataset);

#endif
