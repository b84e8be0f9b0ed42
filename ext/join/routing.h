/* A fixed `window` for a join in passes. A slice of S alone cannot tell where the line is cut, nor
 * how far a row must look to find k candidates, so both are settled here for all of S. */
#ifndef KNN_JOIN_ROUTING_H
#define KNN_JOIN_ROUTING_H

#include "join/inputs.h"
#include "strategy/partitions.h"

/* The projections of a snapshot that has rows, wherever it is, in a new array. */
double *knn_snapshot_project(knn_context *ctx, const knn_snapshot *snapshot,
                             const knn_options *options);

/* All zero is empty. */
typedef struct knn_routing {
  const knn_inputs *inputs;
  knn_partitions partitions;
  uint32_t *groups; /* of S; NULL without `group_by` */
  uint32_t *order;  /* S by partition; first by group, under group=same */
  uint32_t *r_parts, *r_widths;
} knn_routing;

/* What it keeps for each row of S. */
#define KNN_ROUTING_ROW_BYTES (3 * sizeof(uint32_t))

/* Free the routing even if this fails. */
bool knn_routing_start(knn_context *ctx, knn_routing *routing, const knn_inputs *inputs);

/* Routes a new slice of R. Its twins are positions in all of S. */
bool knn_routing_route(knn_context *ctx, knn_routing *routing, const knn_rows *r,
                       const uint32_t *twins);

/* For that slice against the slice of S from `s_first`. */
static inline knn_routes knn_routing_routes(const knn_routing *routing, size_t s_first) {
  return (knn_routes){routing->partitions.parts + s_first, routing->r_parts, routing->r_widths};
}

void knn_routing_free(knn_routing *routing);

#endif
