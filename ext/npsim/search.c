#include "npsim/search.h"

#include "base/memory.h"

/* Rows that are tallied before any is scored. More would score fewer, but need more scratch. */
#define SEGMENT (4 * KNN_NPSIM_BLOCK)
#define ROWS_PER_POLL 256
#define ROWS_AHEAD 5
#define BYTES_AHEAD 1024

static size_t segment_room(size_t rows) {
  return knn_round_up(knn_min(rows, SEGMENT), KNN_BITMAP_TILE);
}

static size_t highest_tally(const knn_grid *grid) {
  return 2 * grid->shape.dimensions;
}

bool knn_npsim_search_init(knn_context *ctx, knn_npsim_search *search, const knn_kernel *kernel,
                           const knn_npsim_index *index, const knn_rows *rows) {
  size_t room = segment_room(index->count);
  search->index = index;
  search->rows = rows;
  search->tallies = knn_alloc(ctx, room, sizeof *search->tallies);
  search->peaks = knn_alloc(ctx, room / KNN_PEAK_SPAN, sizeof *search->peaks);
  search->found = knn_alloc(ctx, room, sizeof *search->found);
  search->ranked = knn_alloc(ctx, room, sizeof *search->ranked);
  search->histogram = knn_alloc(ctx, highest_tally(index->grid) + 1, sizeof *search->histogram);
  search->scratch = knn_alloc(ctx, knn_npsim_index_scratch_bytes(index->grid), 1);
  return knn_npsim_point_init(ctx, &search->point, kernel, index->grid) && knn_ok(ctx);
}

size_t knn_npsim_search_bytes(const knn_grid *grid, size_t rows) {
  return (3 * segment_room(rows) + highest_tally(grid) + 1) * sizeof(uint32_t) +
         knn_npsim_index_scratch_bytes(grid) + knn_npsim_point_bytes(grid);
}

/* One search under way. */
typedef struct query {
  knn_context *ctx;
  int worker;
  knn_npsim_search *search;
  uint32_t group;
  knn_nearest *nearest;
  size_t visited;
  size_t untouched;    /* no row from here on has been offered, but for the twin */
  size_t first, spans; /* the segment: its first row, and its length in peaks */
  size_t count;        /* and in rows */
} query;

/* With c matches in the first cut, A <= c, and the tally is at least c + E: so A * E is at most
 * the product of the tally's halves. Rounding keeps that order. */
static double least_distance(const query *q, size_t tally) {
  size_t half = tally / 2;
  return 1 - knn_npsim_of((double)half, (double)(tally - half), q->search->rows->shape.dimensions);
}

/* Whether a row at `position` or later could still get in at this distance. */
static bool could_enter(const query *q, double distance, size_t position) {
  const knn_nearest *nearest = q->nearest;
  if (distance != nearest->reach) return distance < nearest->reach;
  return nearest->count < nearest->limit || position < q->untouched;
}

/* The lowest tally that a row of the segment needs. */
static size_t needed_tally(const query *q) {
  size_t low = 0;
  for (size_t high = highest_tally(q->search->index->grid) + 1; low < high;) {
    size_t middle = (low + high) / 2;
    if (could_enter(q, least_distance(q, middle), q->first))
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

static bool in_group(const query *q, size_t position) {
  return knn_group_allows(q->nearest->options, q->group, q->search->rows, position);
}

/* Returns false if the job was stopped. A row whose least distance is 1 needs no scoring. */
static bool visit(query *q, size_t position, double least) {
  const knn_npsim_search *search = q->search;
  if (position != q->nearest->twin && in_group(q, position)) {
    double distance =
        least < 1 ? knn_npsim_distance(&search->point, knn_row(search->rows, position)) : 1;
    knn_nearest_offer(q->nearest, distance, (uint32_t)position);
    q->untouched = knn_max(q->untouched, position + 1);
  }
  return ++q->visited % ROWS_PER_POLL || knn_poll(q->ctx, q->worker);
}

/* A tally that at least `wanted` rows reach and, as a rule, few more. */
static size_t promising_tally(const query *q, size_t wanted) {
  const knn_npsim_search *search = q->search;
  size_t tally = highest_tally(search->index->grid);
  memset(search->histogram, 0, (tally + 1) * sizeof *search->histogram);
  for (size_t span = 0; span < q->spans; span++) search->histogram[search->peaks[span]]++;
  for (size_t seen = 0; tally > 0 && (seen += search->histogram[tally]) < wanted;) tally--;
  return tally;
}

static size_t find_rows(const query *q, size_t low, size_t high) {
  const knn_npsim_search *search = q->search;
  size_t count = 0;
  for (size_t span = 0; span < q->spans; span++) {
    if (search->peaks[span] < low) continue;
    size_t end = knn_min((span + 1) * KNN_PEAK_SPAN, q->count);
    for (size_t row = span * KNN_PEAK_SPAN; row < end; row++) {
      search->found[count] = (uint32_t)row;
      count += search->tallies[row] - low < high - low;
    }
  }
  return count;
}

/* Lists the rows whose tallies are in [low, high): highest first, then by position. */
static size_t rank_rows(const query *q, size_t low, size_t high) {
  const knn_npsim_search *search = q->search;
  const uint16_t *tallies = search->tallies;
  size_t count = find_rows(q, low, high);
  uint32_t *places = search->histogram;
  memset(places + low, 0, (high - low) * sizeof *places);
  for (size_t i = 0; i < count; i++) places[tallies[search->found[i]]]++;
  uint32_t before = 0;
  for (size_t tally = high; tally-- > low;) {
    uint32_t with_tally = places[tally];
    places[tally] = before;
    before += with_tally;
  }
  for (size_t i = 0; i < count; i++)
    search->ranked[places[tallies[search->found[i]]]++] = search->found[i];
  return count;
}

static void prefetch_row(const knn_rows *rows, size_t position) {
  const char *row = knn_row(rows, position);
  size_t bytes = knn_min(knn_shape_bytes(rows->shape), BYTES_AHEAD);
  for (size_t offset = 0; offset < bytes; offset += 64) __builtin_prefetch(row + offset);
}

static bool visit_band(query *q, size_t low, size_t high) {
  if (low >= high) return true;
  const knn_npsim_search *search = q->search;
  size_t count = rank_rows(q, low, high);
  for (size_t i = 0; i < count; i++) {
    size_t position = q->first + search->ranked[i];
    double least = least_distance(q, search->tallies[search->ranked[i]]);
    if (!could_enter(q, least, position)) {
      if (least < 1) break;
      continue; /* tallies 0 and 1 tie, so an earlier row may follow */
    }
    if (i + ROWS_AHEAD < count && least < 1)
      prefetch_row(search->rows, q->first + search->ranked[i + ROWS_AHEAD]);
    if (!visit(q, position, least)) return false;
  }
  return true;
}

static bool search_segment(query *q) {
  const knn_npsim_search *search = q->search;
  for (size_t row = 0; row < q->count; row += KNN_NPSIM_BLOCK) {
    if (row + q->first && !knn_poll(q->ctx, q->worker)) return false;
    knn_npsim_index_tally(search->index, &search->point, q->first + row, search->scratch,
                          search->tallies + row);
  }
  q->spans = knn_divide_up(q->count, KNN_PEAK_SPAN);
  search->point.kernel->find_peaks(search->tallies, q->spans, search->peaks);
  /* The most promising rows set a reach that most others then fail without being listed. */
  size_t top = highest_tally(search->index->grid) + 1;
  size_t split = knn_max(promising_tally(q, q->nearest->limit + 1), needed_tally(q));
  return visit_band(q, knn_max(split, 1), top) && visit_band(q, needed_tally(q), knn_max(split, 1));
}

bool knn_npsim_search_run(knn_context *ctx, int worker, knn_npsim_search *search, uint32_t group,
                          knn_nearest *nearest) {
  query q = {.ctx = ctx, .worker = worker, .search = search, .group = group, .nearest = nearest};
  /* The twin may win ties against earlier rows, so it cannot wait for its turn. */
  uint32_t twin = nearest->twin;
  if (twin != KNN_NO_ROW && in_group(&q, twin))
    knn_nearest_offer(nearest, knn_npsim_distance(&search->point, knn_row(search->rows, twin)),
                      twin);
  size_t indexed = search->index->count;
  for (; q.first < indexed; q.first += SEGMENT) {
    q.count = knn_min(SEGMENT, indexed - q.first);
    if (!search_segment(&q)) return false;
  }
  for (size_t position = indexed; position < search->rows->count; position++)
    if (!visit(&q, position, 0)) return false;
  return true;
}

void knn_npsim_search_free(knn_npsim_search *search) {
  knn_npsim_point_free(&search->point);
  knn_free(search->tallies);
  knn_free(search->peaks);
  knn_free(search->found);
  knn_free(search->ranked);
  knn_free(search->histogram);
  knn_free(search->scratch);
  *search = (knn_npsim_search){0};
}
