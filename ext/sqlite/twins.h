/* The `self` rules: whether a row of R may meet the row of S that has its id. */
#ifndef KNN_SQLITE_TWINS_H
#define KNN_SQLITE_TWINS_H

#include "sqlite/dataset.h"

/* Where two sources' vectors come from. */
typedef enum knn_kinship {
  KNN_SAME_COLUMN,
  KNN_SAME_COLUMN_OTHER_IDS, /* whose ids may or may not name the same rows */
  KNN_OTHER_COLUMN,
  KNN_UNKNOWN_COLUMN
} knn_kinship;

knn_kinship knn_kinship_of(knn_job *job, const knn_source *r, const knn_source *s);

/* Sets the twin rule in `settings`. If it needs them and R is not S, fills `twins` as
 * knn_join_open() wants it. */
bool knn_twins_find(knn_job *job, knn_settings *settings, knn_kinship kinship, knn_dataset *r,
                    knn_dataset *s, knn_spool *twins);

#endif
