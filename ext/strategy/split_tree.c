#include "strategy/split_tree.h"

#include <math.h>

#include "base/memory.h"
#include "strategy/equal_width.h"

static bool is_leaf(const knn_line *line, knn_partition node, uint64_t max_rows) {
  return node.end - node.first <= max_rows ||
         line->places[node.first] == line->places[node.end - 1];
}

/* Pushes the node's halves, the left one on top. */
static void split(knn_context *ctx, const knn_line *line, knn_partition node,
                  knn_partition_list *stack) {
  /* Above `low` even when no number lies between the limits, so that the descent ends. */
  double middle = fmax(node.low + (node.high - node.low) / 2, nextafter(node.low, node.high));
  uint32_t cut = knn_line_find(line, node.first, node.end, middle);
  knn_partition_add(ctx, stack, (knn_partition){middle, node.high, cut, node.end, node.level + 1});
  knn_partition_add(ctx, stack, (knn_partition){node.low, middle, node.first, cut, node.level + 1});
}

bool knn_split_tree_cut(knn_context *ctx, const knn_line *line, uint64_t children,
                        uint64_t max_rows, knn_partition_list *leaves) {
  knn_partition_list top = {0};
  knn_partition_list stack = {0}; /* not the host's: a tree can be a thousand levels deep */
  knn_equal_width_cut(ctx, line, children, &top);
  for (size_t i = 0; i < top.count && knn_partition_add(ctx, &stack, top.items[i]); i++) {
    while (stack.count && knn_ok(ctx)) {
      knn_partition node = stack.items[--stack.count];
      if (is_leaf(line, node, max_rows))
        knn_partition_add(ctx, leaves, node);
      else
        split(ctx, line, node, &stack);
    }
  }
  knn_free(top.items);
  knn_free(stack.items);
  return knn_ok(ctx);
}
