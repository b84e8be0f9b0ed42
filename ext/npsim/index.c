#include "npsim/index.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "npsim/columns.h"

#define MOST_DIMENSIONS (UINT16_MAX / 2) /* beyond which a tally could overflow */
#define STRIP 8
#define NANOSECONDS_PER_VALUE 5.0
#define LINE 64
#define MEMBERS_PER_LINE (LINE / sizeof(uint16_t))
#define DIMENSIONS_AHEAD 24
#define RUNS_AHEAD 24
#define SHORT_RUN ((size_t)16)
#define RUNS_PER_POOL 128

/* A bitmap takes the place of at least a sixteenth of a block's rows, which bounds how many a
 * dimension has, and with that the runs between them. */
#define MOST_BITMAPS 16
#define MOST_RUNS (MOST_BITMAPS + 3)

/* One dimension of one block. */
typedef struct column {
  uint16_t *starts; /* of each list in `members`, and the end of the last */
  uint16_t *members;
  size_t rows;
  size_t crowded; /* the length from which a list is stored as a bitmap */
} column;

static size_t bitmap_words(size_t rows) {
  return knn_round_up(rows, KNN_BITMAP_TILE) / 16;
}

static column column_of(const knn_npsim_index *index, size_t first, size_t dimension) {
  size_t dimensions = index->grid->shape.dimensions;
  size_t rows = knn_min(KNN_NPSIM_BLOCK, index->count - first);
  size_t number = first / KNN_NPSIM_BLOCK * dimensions + dimension;
  return (column){.starts = index->starts + number * (index->lists + 1),
                  .members = index->members + first * dimensions + dimension * rows,
                  .rows = rows,
                  .crowded = bitmap_words(rows) + MEMBERS_PER_LINE};
}

static bool is_crowded(column lists, size_t list) {
  return (size_t)(lists.starts[list + 1] - lists.starts[list]) >= lists.crowded;
}

/* It starts at the list's first whole cache line. */
static uint16_t *bitmap_of(column lists, size_t list) {
  uint16_t *start = lists.members + lists.starts[list];
  return start + (-(uintptr_t)start % LINE) / sizeof *start;
}

typedef struct indexing {
  knn_context *ctx;
  const knn_kernel *kernel;
  const knn_npsim_index *index;
  const knn_rows *rows;
  size_t pitch;
  double *values;  /* a strip for each share */
  uint32_t *cells; /* for each share, a column of cells and one of cursors */
  size_t strips;
  _Atomic size_t next_strip;
} indexing;

/* A counting sort. */
static void fill_column(const knn_npsim_index *index, column lists, const uint32_t *cells,
                        uint32_t *cursors) {
  int shift = index->shift;
  for (size_t row = 0; row < lists.rows; row++) lists.starts[(cells[row] >> shift) + 1]++;
  for (size_t list = 0; list < index->lists; list++) {
    lists.starts[list + 1] += lists.starts[list];
    cursors[list] = lists.starts[list];
  }
  for (size_t row = 0; row < lists.rows; row++) {
    size_t list = cells[row] >> shift;
    if (is_crowded(lists, list))
      knn_bitmap_set(bitmap_of(lists, list), row);
    else
      lists.members[cursors[list]++] = (uint16_t)row;
  }
}

static void index_strip(const indexing *job, size_t strip, double *values, uint32_t *cells) {
  const knn_npsim_index *index = job->index;
  size_t dimensions = index->grid->shape.dimensions;
  size_t first = strip / knn_divide_up(dimensions, STRIP) * KNN_NPSIM_BLOCK;
  size_t dimension = strip % knn_divide_up(dimensions, STRIP) * STRIP;
  size_t width = knn_min(STRIP, dimensions - dimension);
  knn_rows block = knn_rows_slice(job->rows, first, KNN_NPSIM_BLOCK);
  knn_columns_read(&block, dimension, width, values, job->pitch);
  for (size_t c = 0; c < width; c++, values += job->pitch) {
    knn_grid_locate(index->grid, job->kernel, dimension + c, 0, values, block.count, cells);
    fill_column(index, column_of(index, first, dimension + c), cells, cells + job->pitch);
  }
}

/* Memory may hold fewer shares of scratch than there are threads, so a task is a share. */
static void index_strips(void *argument, size_t share, int worker) {
  indexing *job = argument;
  for (size_t strip; (strip = atomic_fetch_add(&job->next_strip, 1)) < job->strips;) {
    if (!knn_poll(job->ctx, worker)) return;
    index_strip(job, strip, job->values + share * STRIP * job->pitch,
                job->cells + share * 2 * job->pitch);
  }
}

static size_t bytes_for(const knn_npsim_index *index, size_t count) {
  size_t starts = knn_divide_up(count, KNN_NPSIM_BLOCK) * (index->lists + 1);
  return (starts + count) * index->grid->shape.dimensions * sizeof(uint16_t);
}

bool knn_npsim_index_build(knn_context *ctx, knn_npsim_index *index, const knn_kernel *kernel,
                           const knn_grid *grid, const knn_rows *rows, size_t memory) {
  size_t dimensions = grid->shape.dimensions;
  size_t block = knn_min(rows->count, KNN_NPSIM_BLOCK);
  size_t last_cell = grid->cell_limit - 1;
  *index = (knn_npsim_index){.grid = grid};
  while (last_cell >> index->shift >= block) index->shift++;
  index->lists = (last_cell >> index->shift) + 1;

  indexing job = {.ctx = ctx, .kernel = kernel, .index = index, .rows = rows};
  job.pitch = knn_columns_pitch(block);
  size_t share_bytes = job.pitch * (STRIP * sizeof *job.values + 2 * sizeof *job.cells);
  size_t affordable = knn_left(memory, bytes_for(index, rows->count)) / share_bytes;
  size_t shares = knn_max(1, knn_min((size_t)ctx->threads, affordable));
  index->count = bytes_for(index, rows->count) <= memory
                     ? rows->count
                     : memory / bytes_for(index, KNN_NPSIM_BLOCK) * KNN_NPSIM_BLOCK;
  if (dimensions > MOST_DIMENSIONS) index->count = 0;
  if (!index->count) return true;

  size_t blocks = knn_divide_up(index->count, KNN_NPSIM_BLOCK);
  index->starts = knn_alloc(ctx, blocks * dimensions, (index->lists + 1) * sizeof(uint16_t));
  index->members = knn_alloc(ctx, index->count * dimensions + SHORT_RUN, sizeof(uint16_t));
  job.values = knn_alloc(ctx, shares * job.pitch, STRIP * sizeof *job.values);
  job.cells = knn_alloc(ctx, shares * job.pitch, 2 * sizeof *job.cells);
  job.strips = blocks * knn_divide_up(dimensions, STRIP);
  double nanoseconds = NANOSECONDS_PER_VALUE * (double)index->count * (double)dimensions;
  bool built = knn_ok(ctx) &&
               knn_parallel(ctx, knn_min(shares, job.strips), nanoseconds, index_strips, &job);
  knn_free(job.values);
  knn_free(job.cells);
  return built;
}

size_t knn_npsim_index_bytes(const knn_npsim_index *index) {
  return index->count ? bytes_for(index, index->count) : 0;
}

/* Members of neighbouring lists, which all get one weight. */
typedef struct run {
  const uint16_t *members;
  uint32_t count, weight;
} run;

/* What a point visits in a block. It is gathered first so that it can be fetched ahead. */
typedef struct visits {
  run *runs;
  size_t run_count;
  const uint16_t **bitmaps[2]; /* of weight 1 and 2 */
  size_t bitmap_counts[2];
} visits;

size_t knn_npsim_index_scratch_bytes(const knn_grid *grid) {
  size_t each = MOST_RUNS * sizeof(run) + 2 * (MOST_BITMAPS * sizeof(uint16_t *));
  return knn_bitmap_scratch_bytes(KNN_NPSIM_BLOCK) + grid->shape.dimensions * each;
}

KNN_INLINE void visit_run(visits *all, column lists, size_t from, size_t to, uint32_t weight) {
  uint32_t count = (uint32_t)(lists.starts[to] - lists.starts[from]);
  all->runs[all->run_count] = (run){lists.members + lists.starts[from], count, weight};
  all->run_count += count > 0;
}

KNN_INLINE void visit_lists(visits *all, column lists, size_t from, size_t to, uint32_t weight) {
  if ((size_t)(lists.starts[to] - lists.starts[from]) >= lists.crowded) {
    for (size_t list = from; list < to; list++) {
      if (!is_crowded(lists, list)) continue;
      visit_run(all, lists, from, list, weight);
      all->bitmaps[weight - 1][all->bitmap_counts[weight - 1]++] = bitmap_of(lists, list);
      from = list + 1;
    }
  }
  visit_run(all, lists, from, to, weight);
}

static void gather_visits(const knn_npsim_index *index, const knn_npsim_point *point, size_t first,
                          visits *all) {
  const knn_grid *grid = index->grid;
  size_t dimensions = grid->shape.dimensions;
  column lists = column_of(index, first, 0);
  int shift = index->shift;
  size_t pitch = index->lists + 1;
  for (size_t i = 0; i < dimensions; i++, lists.starts += pitch, lists.members += lists.rows) {
    if (i + DIMENSIONS_AHEAD < dimensions)
      __builtin_prefetch(lists.starts + DIMENSIONS_AHEAD * pitch +
                         (point->cells[i + DIMENSIONS_AHEAD] >> shift));
    size_t cell = point->cells[i];
    const knn_cell *extents = knn_grid_cells(grid, i) + cell;
    size_t from = (cell - extents->first.before) >> shift;
    size_t to = ((cell + extents->first.after) >> shift) + 1;
    visit_lists(all, lists, (cell - extents->either.before) >> shift, from, 1);
    visit_lists(all, lists, from, to, 2);
    visit_lists(all, lists, to, ((cell + extents->either.after) >> shift) + 1, 1);
  }
}

static void tally_run(run rows, uint16_t *restrict tallies) {
#pragma GCC unroll 4
  for (size_t i = 0; i < rows.count; i++) tallies[rows.members[i]] += (uint16_t)rows.weight;
}

/* The end of a short loop is mispredicted, so short runs are first pooled into long ones. */
static void tally_runs(const run *runs, size_t count, uint16_t *restrict tallies) {
  uint16_t pools[2][RUNS_PER_POOL * SHORT_RUN];
  for (size_t first = 0; first < count; first += RUNS_PER_POOL) {
    run pooled[2] = {{pools[0], 0, 1}, {pools[1], 0, 2}};
    for (size_t r = first; r < knn_min(count, first + RUNS_PER_POOL); r++) {
      run ahead = runs[knn_min(r + RUNS_AHEAD, count - 1)];
      for (size_t i = 0; i < ahead.count; i += MEMBERS_PER_LINE)
        __builtin_prefetch(ahead.members + i);
      __builtin_prefetch(ahead.members + knn_max(ahead.count, SHORT_RUN) - 1);
      if (runs[r].count > SHORT_RUN) {
        tally_run(runs[r], tallies);
        continue;
      }
      size_t pool = runs[r].weight - 1;
      memcpy(pools[pool] + pooled[pool].count, runs[r].members, SHORT_RUN * sizeof **pools);
      pooled[pool].count += runs[r].count;
    }
    tally_run(pooled[0], tallies);
    tally_run(pooled[1], tallies);
  }
}

void knn_npsim_index_tally(const knn_npsim_index *index, const knn_npsim_point *point, size_t first,
                           void *scratch, uint16_t *tallies) {
  size_t dimensions = index->grid->shape.dimensions;
  size_t tiles = knn_divide_up(column_of(index, first, 0).rows, KNN_BITMAP_TILE);
  visits all = {.runs = (run *)((char *)scratch + knn_bitmap_scratch_bytes(KNN_NPSIM_BLOCK))};
  all.bitmaps[0] = (const uint16_t **)(all.runs + dimensions * MOST_RUNS);
  all.bitmaps[1] = all.bitmaps[0] + dimensions * MOST_BITMAPS;
  gather_visits(index, point, first, &all);
  memset(tallies, 0, tiles * KNN_BITMAP_TILE * sizeof *tallies);
  for (int i = 0; i < 2; i++)
    if (all.bitmap_counts[i])
      point->kernel->tally_bitmaps(all.bitmaps[i], all.bitmap_counts[i], tiles, i, scratch,
                                   tallies);
  tally_runs(all.runs, all.run_count, tallies);
}

void knn_npsim_index_free(knn_npsim_index *index) {
  knn_free(index->starts);
  knn_free(index->members);
  *index = (knn_npsim_index){0};
}
