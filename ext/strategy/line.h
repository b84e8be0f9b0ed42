/* The line of projections, and stretches of it. */
#ifndef KNN_STRATEGY_LINE_H
#define KNN_STRATEGY_LINE_H

#include "base/context.h"

/* All zero is empty. */
typedef struct knn_line {
  size_t count;
  uint32_t *rows; /* by projection, then by position */
  double *places; /* places[i] is the projection of rows[i] */
} knn_line;

/* The projections from `low` up to `high`. Only at the line's very end is `high` itself inside. */
typedef struct knn_partition {
  double low, high;
  uint32_t first, end; /* its rows are the line's rows[first] to rows[end - 1] */
  uint32_t level;      /* 1, plus the times that it was halved */
} knn_partition;

/* A growing array. All zero is empty; the owner frees `items`. */
typedef struct knn_partition_list {
  knn_partition *items;
  size_t count, capacity;
} knn_partition_list;

/* Free the line even if this fails. */
bool knn_line_make(knn_context *ctx, knn_line *line, const double *projections, size_t count);

/* The first index from `first` whose place is not below `place`, or else `end`. */
uint32_t knn_line_find(const knn_line *line, uint32_t first, uint32_t end, double place);

void knn_line_free(knn_line *line);

/* Appends the partition unless it has no rows. It also polls. */
bool knn_partition_add(knn_context *ctx, knn_partition_list *list, knn_partition partition);

#endif
