/* Ma et al. (2022), section 3: rows projected onto one Gaussian vector. Rows that are near each
 * other tend to be near on that line. Under cosine it is the normalised row that is projected. */
#ifndef KNN_STRATEGY_PROJECTION_H
#define KNN_STRATEGY_PROJECTION_H

#include "base/context.h"
#include "base/problem.h"

/* Writes each row's projection. It depends only on the row, the metric and the seed. */
bool knn_project(knn_context *ctx, const knn_options *options, const knn_rows *rows,
                 double *projections);

#endif
