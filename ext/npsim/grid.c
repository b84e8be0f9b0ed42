#include "npsim/grid.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "npsim/columns.h"
#include "npsim/keys.h"

#define WIDEST_STRIP 8
#define ROWS_PER_POLL ((size_t)1 << 16)
#define NANOSECONDS_PER_VALUE 8.0

static size_t interval_count(const knn_options *options, size_t dimensions, size_t rows) {
  /* Both steps are 1 from rows + 1 intervals on. */
  if (options->intervals) return options->intervals > rows ? rows + 1 : (size_t)options->intervals;
  /* In binary 0.55 * 100 comes out just above 55. */
  double wanted = ceil(options->theta * (double)dimensions * (1 - 2 * DBL_EPSILON));
  size_t most = rows / 4;
  return wanted < (double)most ? (size_t)wanted : most;
}

/* One block holds every level and then the cells, which earns it huge pages sooner. */
static bool lay_out(knn_context *ctx, knn_grid *grid) {
  size_t dimensions = grid->shape.dimensions;
  size_t edges = 0;
  size_t count = grid->cell_limit + 1;
  do {
    grid->levels[grid->depth++].pitch = knn_round_up(count, KNN_FAN);
    edges += knn_round_up(count, KNN_FAN);
    count = knn_divide_up(count, KNN_FAN);
  } while (count > 1);
  grid->dimension_bytes = edges * sizeof(double) + grid->cell_limit * sizeof(knn_cell);
  double *next = knn_alloc(ctx, dimensions, grid->dimension_bytes);
  if (!next) return false;
  for (size_t l = 0; l < grid->depth; l++) {
    grid->levels[l].edges = next;
    next += dimensions * grid->levels[l].pitch;
  }
  grid->cells = (knn_cell *)next;
  return true;
}

knn_grid *knn_grid_open(knn_context *ctx, const knn_options *options, knn_shape shape,
                        size_t rows) {
  knn_grid *grid = knn_alloc(ctx, 1, sizeof *grid);
  if (!grid) return NULL;
  size_t intervals = knn_max(1, interval_count(options, shape.dimensions, rows));
  grid->shape = shape;
  grid->rows = rows;
  grid->steps[0] = knn_max(1, knn_divide_up(rows, intervals));
  size_t second = intervals > 1 ? rows / (intervals - 1) : rows;
  grid->steps[1] = second ? second : 1;
  size_t cells = knn_divide_up(rows, grid->steps[0]);
  if (grid->steps[1] != grid->steps[0]) cells += knn_divide_up(rows, grid->steps[1]) - 1;
  cells = knn_min(cells, rows);
  size_t bits = knn_type_bits(shape.type);
  if (bits <= 16) cells = knn_min(cells, (size_t)1 << bits);
  grid->cell_limit = cells;
  if (lay_out(ctx, grid)) return grid;
  knn_grid_close(grid);
  return NULL;
}

/* One cut's progress along a sorted column. */
typedef struct cut {
  size_t step;
  size_t position; /* of the edge of its open interval */
  size_t next;     /* of the edge after that, or past the last row */
  size_t cell;     /* the first of its open interval */
} cut;

static void open_interval(cut *along, const uint64_t *sorted, size_t rows, size_t cell) {
  along->cell = cell;
  along->position = along->next;
  do along->next += along->step;
  while (along->next < rows && sorted[along->next] == sorted[along->position]);
}

static void widen(knn_extent *extent, size_t before, size_t after) {
  extent->before = (uint8_t)knn_max(extent->before, before);
  extent->after = (uint8_t)knn_max(extent->after, after);
}

/* Tells each cell of the open interval, which ends before cell `end`, how far it extends. */
static void close_interval(const cut *along, knn_cell *cells, size_t end) {
  for (size_t i = along->cell; i < end; i++) widen(&cells[i].either, i - along->cell, end - 1 - i);
}

static void close_first_interval(const cut *along, const uint64_t *sorted, size_t rows,
                                 knn_cell *cells, size_t end) {
  size_t last = knn_min(along->next, rows) - 1;
  if (along->next < rows)
    while (sorted[last] == sorted[along->next]) last--;
  double width = knn_key_value(sorted[last]) - knn_key_value(sorted[along->position]);
  for (size_t i = along->cell; i < end; i++) {
    cells[i].width = width;
    widen(&cells[i].first, i - along->cell, end - 1 - i);
  }
  close_interval(along, cells, end);
}

/* Pads the `count` edges of a dimension, and samples them for the levels above. */
static void fill_levels(const knn_grid *grid, size_t dimension, size_t count) {
  const double *below = NULL;
  for (size_t l = 0; l < grid->depth; l++, count = knn_divide_up(count, KNN_FAN)) {
    double *edges = grid->levels[l].edges + dimension * grid->levels[l].pitch;
    for (size_t i = 0; below && i < count; i++) edges[i] = below[i * KNN_FAN];
    for (size_t i = count; i < grid->levels[l].pitch; i++) edges[i] = INFINITY;
    below = edges;
  }
}

static void cut_dimension(knn_grid *grid, size_t dimension, const uint64_t *sorted) {
  double *edges = knn_grid_edges(grid, dimension);
  knn_cell *cells = knn_grid_cells(grid, dimension);
  size_t rows = grid->rows;
  cut first = {.step = grid->steps[0]};
  cut second = {.step = grid->steps[1]};
  open_interval(&first, sorted, rows, 0);
  open_interval(&second, sorted, rows, 0);
  edges[0] = -INFINITY;
  size_t count = 1;
  for (size_t position; (position = knn_min(first.next, second.next)) < rows; count++) {
    edges[count] = knn_key_value(sorted[position]);
    if (first.next < rows && sorted[first.next] == sorted[position]) {
      close_first_interval(&first, sorted, rows, cells, count);
      open_interval(&first, sorted, rows, count);
    }
    if (second.next < rows && sorted[second.next] == sorted[position]) {
      close_interval(&second, cells, count);
      open_interval(&second, sorted, rows, count);
    }
  }
  close_first_interval(&first, sorted, rows, cells, count);
  close_interval(&second, cells, count);
  fill_levels(grid, dimension, count);
}

typedef struct cutting {
  knn_context *ctx;
  knn_grid *grid;
  const knn_rows *columns;
  size_t first;
  size_t strip; /* columns that are read together, as they share cache lines */
  size_t pitch;
  double *scratch; /* for each share, a strip and a spare column */
  _Atomic size_t next_column;
} cutting;

static bool read_strip(const cutting *job, int worker, size_t column, size_t width,
                       double *values) {
  for (size_t row = 0; row < job->columns->count; row += ROWS_PER_POLL) {
    if (!knn_poll(job->ctx, worker)) return false;
    knn_rows part = knn_rows_slice(job->columns, row, ROWS_PER_POLL);
    knn_columns_read(&part, column, width, values + row, job->pitch);
  }
  return true;
}

/* Memory may hold fewer shares of scratch than there are threads, so a task is a share. */
static void cut_strips(void *argument, size_t share, int worker) {
  cutting *job = argument;
  double *spare = job->scratch + share * (job->strip + 1) * job->pitch;
  double *values = spare + job->pitch;
  size_t total = job->columns->shape.dimensions;
  for (size_t column; (column = atomic_fetch_add(&job->next_column, job->strip)) < total;) {
    size_t width = knn_min(job->strip, total - column);
    if (!read_strip(job, worker, column, width, values)) return;
    for (size_t c = 0; c < width; c++) {
      const uint64_t *sorted =
          knn_keys_sort_values(job->ctx, worker, values + c * job->pitch, spare, job->grid->rows);
      if (!sorted) return;
      cut_dimension(job->grid, job->first + column + c, sorted);
    }
  }
}

bool knn_grid_cut(knn_context *ctx, knn_grid *grid, const knn_rows *columns, size_t first,
                  size_t memory) {
  size_t total = columns->shape.dimensions;
  cutting job = {.ctx = ctx, .grid = grid, .columns = columns, .first = first};
  job.pitch = knn_columns_pitch(grid->rows);
  /* More scratch than a quarter of the rows' own size would buy little. */
  size_t useful = knn_max(grid->rows * knn_shape_bytes(grid->shape) / 4, (size_t)32 << 20);
  size_t room = knn_max(2, knn_min(memory, useful) / (job.pitch * sizeof(double)));
  size_t shares = knn_max(1, knn_min(knn_min((size_t)ctx->threads, total), room / 2));
  job.strip = knn_min(knn_min(WIDEST_STRIP, total / shares), room / shares - 1);
  job.scratch = knn_alloc(ctx, shares * (job.strip + 1), job.pitch * sizeof(double));
  double nanoseconds = NANOSECONDS_PER_VALUE * (double)grid->rows * (double)total;
  bool done = job.scratch && knn_parallel(ctx, shares, nanoseconds, cut_strips, &job);
  knn_free(job.scratch);
  return done;
}

knn_grid *knn_grid_build(knn_context *ctx, const knn_options *options, const knn_rows *s,
                         size_t memory) {
  knn_grid *grid = knn_grid_open(ctx, options, s->shape, s->count);
  if (grid && knn_grid_cut(ctx, grid, s, 0, knn_left(memory, knn_grid_bytes(grid)))) return grid;
  knn_grid_close(grid);
  return NULL;
}

void knn_grid_locate(const knn_grid *grid, const knn_kernel *kernel, size_t dimension, size_t step,
                     const double *values, size_t count, uint32_t *cells) {
  memset(cells, 0, count * sizeof *cells);
  for (size_t l = grid->depth; l-- > 0;) {
    knn_grid_level level = grid->levels[l];
    kernel->descend(level.edges + dimension * level.pitch, step * level.pitch, values, count,
                    cells);
  }
}

size_t knn_grid_bytes(const knn_grid *grid) {
  return grid->shape.dimensions * grid->dimension_bytes;
}

void knn_grid_close(knn_grid *grid) {
  if (!grid) return;
  knn_free(grid->levels[0].edges);
  knn_free(grid);
}
