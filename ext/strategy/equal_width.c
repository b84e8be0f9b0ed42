#include "strategy/equal_width.h"

#include <math.h>

typedef struct ruler {
  double min, max;
  uint64_t count;
} ruler;

/* Where partition `number` begins. */
static double edge(ruler marks, uint64_t number) {
  double width = (marks.max - marks.min) / (double)marks.count;
  return number == marks.count ? marks.max : fmin(marks.min + (double)number * width, marks.max);
}

/* floor((place - min) / width), but found among the edges, so that rounding cannot put a row
 * outside the limits of its own partition. */
static uint64_t partition_number(ruler marks, double place) {
  uint64_t low = 0;
  for (uint64_t high = marks.count; high - low > 1;) {
    uint64_t middle = low + (high - low) / 2;
    *(edge(marks, middle) <= place ? &low : &high) = middle;
  }
  return low;
}

bool knn_equal_width_cut(knn_context *ctx, const knn_line *line, uint64_t count,
                         knn_partition_list *partitions) {
  uint32_t rows = (uint32_t)line->count;
  ruler marks = {line->places[0], line->places[rows - 1], count};
  for (uint32_t first = 0; first < rows;) {
    uint64_t number = partition_number(marks, line->places[first]);
    knn_partition next = {edge(marks, number), edge(marks, number + 1), first, rows, 1};
    if (number + 1 < count) next.end = knn_line_find(line, first, rows, next.high);
    if (!knn_partition_add(ctx, partitions, next)) return false;
    first = next.end;
  }
  return true;
}
