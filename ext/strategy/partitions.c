#include "strategy/partitions.h"

#include <math.h>

#include "base/memory.h"
#include "strategy/equal_width.h"
#include "strategy/projection.h"
#include "strategy/split_tree.h"

#define DEFAULT_TREE_CHILDREN 16
#define ROWS_PER_POLL ((size_t)1 << 16)

static uint64_t given_or(uint64_t option, uint64_t otherwise) {
  return option ? option : otherwise;
}

static bool cut_line(knn_context *ctx, const knn_line *line, const knn_options *options,
                     knn_partition_list *list) {
  uint64_t root = (uint64_t)sqrt((double)line->count);
  if (options->strategy == KNN_EQUAL_WIDTH)
    return knn_equal_width_cut(ctx, line, given_or(options->partitions, root), list);
  return knn_split_tree_cut(ctx, line, given_or(options->partitions, DEFAULT_TREE_CHILDREN),
                            given_or(options->leaf, 2 * root), list);
}

bool knn_partitions_cut(knn_context *ctx, knn_partitions *partitions, const knn_options *options,
                        const double *projections, size_t count) {
  *partitions = (knn_partitions){.parts = knn_alloc(ctx, count, sizeof *partitions->parts)};
  knn_line line;
  if (knn_line_make(ctx, &line, projections, count) &&
      cut_line(ctx, &line, options, &partitions->list)) {
    uint32_t part = 0;
    for (size_t i = 0; i < count && (i % ROWS_PER_POLL || knn_poll(ctx, 0)); i++) {
      part += i == partitions->list.items[part].end;
      partitions->parts[line.rows[i]] = part;
    }
  }
  knn_line_free(&line);
  return knn_ok(ctx);
}

static uint32_t nearest_part(const knn_partitions *partitions, double projection) {
  const knn_partition *items = partitions->list.items;
  size_t below = 0;
  size_t above = partitions->list.count;
  while (above - below > 1) {
    size_t middle = below + (above - below) / 2;
    *(items[middle].low <= projection ? &below : &above) = middle;
  }
  bool above_is_nearer = above < partitions->list.count &&
                         items[above].low - projection < projection - items[below].high;
  return (uint32_t)(above_is_nearer ? above : below);
}

uint32_t *knn_partitions_route(knn_context *ctx, const knn_partitions *partitions,
                               const knn_options *options, const knn_rows *rows) {
  uint32_t *parts = knn_alloc(ctx, rows->count, sizeof *parts);
  double *projections = knn_alloc(ctx, rows->count, sizeof *projections);
  if (parts && projections && knn_project(ctx, options, rows, projections))
    for (size_t i = 0; i < rows->count && (i % ROWS_PER_POLL || knn_poll(ctx, 0)); i++)
      parts[i] = nearest_part(partitions, projections[i]);
  knn_free(projections);
  return parts;
}

void knn_partitions_free(knn_partitions *partitions) {
  knn_free(partitions->list.items);
  knn_free(partitions->parts);
  *partitions = (knn_partitions){0};
}
