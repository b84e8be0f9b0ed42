#include "join/budget.h"

#include "base/memory.h"
#include "scan/box_tree.h"
#include "scan/lists.h"

/* However small the budget, a pass does some work. */
#define FEWEST_ROWS ((size_t)16)

/* Shares of the budget. The rest is for windows of R, and for batches. */
#define S_SHARE 0.55
#define R_SHARE 0.2
#define CROSSING_SHARE 0.85

/* A row's terms, group, twin and places in a schedule. */
#define BOOKKEEPING_BYTES 40

static size_t vector_bytes(const knn_problem *problem) {
  return knn_shape_bytes(problem->s.shape) + 2 * sizeof(uint32_t);
}

/* What a plan keeps for each row of S: a tree, codes and a sketch, or NPsim's inverted lists. */
static size_t index_bytes(const knn_problem *problem) {
  size_t dimensions = problem->s.shape.dimensions;
  if (problem->options.strategy == KNN_BNLJ) return 0;
  switch (problem->options.metric) {
  case KNN_NPSIM: return 3 * dimensions + BOOKKEEPING_BYTES;
  case KNN_HAMMING: return dimensions / 8 + BOOKKEEPING_BYTES;
  default:
    return BOOKKEEPING_BYTES + (dimensions <= KNN_FEW_DIMENSIONS
                                    ? knn_box_tree_row_bytes(dimensions)
                                    : dimensions + dimensions / 4);
  }
}

/* Crossing needs lists of a set length, and pays only where every pair is scanned. */
static bool can_cross(const knn_problem *problem) {
  const knn_options *options = &problem->options;
  return problem->same && options->strategy == KNN_EXACT && options->metric != KNN_NPSIM &&
         options->group_rule != KNN_GROUP_SAME &&
         problem->s.shape.dimensions > KNN_FEW_DIMENSIONS &&
         options->k <= KNN_LARGEST_K_UNDER_RADIUS;
}

static size_t crossing_bytes(const knn_problem *problem) {
  return index_bytes(problem) + knn_lists_bytes_for(knn_list_limit(problem));
}

static size_t rows_within(double share, size_t memory, size_t row_bytes) {
  return knn_max((size_t)(share * (double)memory) / knn_max(row_bytes, 1), FEWEST_ROWS);
}

bool knn_budget_suffices(const knn_problem *problem, size_t memory) {
  size_t row_bytes = can_cross(problem) ? crossing_bytes(problem) : index_bytes(problem);
  return problem->s.count <= rows_within(CROSSING_SHARE, memory, row_bytes);
}

static size_t even_slices(size_t count, size_t most) {
  return knn_divide_up(count, knn_divide_up(count, most));
}

knn_slicing knn_budget_slice(const knn_problem *problem, size_t memory) {
  size_t vector = vector_bytes(problem);
  size_t pair_rows = rows_within(CROSSING_SHARE, memory, 2 * (vector + crossing_bytes(problem)));
  knn_slicing slicing = {.crossing = can_cross(problem) && pair_rows > 2 * problem->options.k};
  if (slicing.crossing) {
    slicing.r_rows = slicing.s_rows = even_slices(problem->s.count, pair_rows);
  } else {
    slicing.r_rows = even_slices(problem->r.count, rows_within(R_SHARE, memory, vector));
    slicing.s_rows =
        even_slices(problem->s.count, rows_within(S_SHARE, memory, vector + index_bytes(problem)));
  }
  slicing.plan_memory = knn_left(memory, (slicing.r_rows + slicing.s_rows) * vector);
  return slicing;
}
