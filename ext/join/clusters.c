/* Union-find over the output of ordinary joins. A row is *open* while a pair of it and another open
 * row may still unite two clusters. One self-join of the open rows would finish the job, but it
 * pays for every link, so three things come first:
 *
 * - Copies of a row all have the same links, so only two of them are ever open.
 * - A random sample meets every open row. That measures how many links are left, and makes any
 *   dense region a cluster.
 * - A large cluster meets only the rows outside it, and each of those needs just one link to it. */
#include "join/clusters.h"

#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/sort.h"
#include "join/inputs.h"
#include "join/join.h"

/* So few rows cost less to join outright than to study. */
#define FEW_ROWS ((size_t)64)
#define AFFORDABLE_LINKS_PER_ROW 32
#define GROWTH 16
#define FIRST_BAIT_ROWS ((size_t)256)
#define ROWS_PER_POLL ((size_t)256)

/* In `firsts`, `open`, `tallies` and `marks`. */
#define ROW_BYTES (3 * sizeof(uint32_t) + 1)

enum {
  LINKED = 1, /* is or was the first row of a cluster of several */
  COPIED = 2, /* has a copy that is open */
  SPARE = 4   /* a further copy, which `firsts` ties to its original for now */
};

/* Positions in S, in no set order. Rows are closed by moving them to the end and cutting it off. */
typedef struct row_set {
  uint32_t *rows;
  size_t count;
} row_set;

typedef struct clustering {
  knn_context *ctx;
  knn_options options;
  knn_snapshot *s;
  knn_grid *grid;
  knn_stats *stats;
  knn_random random;
  uint32_t *firsts; /* a forest in which each row points to an earlier one, or to itself */
  uint32_t *tallies;
  uint8_t *marks;
  uint8_t *row, *other_row; /* each a vector and then its group */
} clustering;

static bool going(const clustering *job, size_t step) {
  return step % ROWS_PER_POLL || knn_poll(job->ctx, 0);
}

static uint32_t first_of(const clustering *job, uint32_t row) {
  uint32_t *firsts = job->firsts;
  for (; firsts[row] != row; row = firsts[row]) firsts[row] = firsts[firsts[row]];
  return row;
}

static void unite(const clustering *job, uint32_t a, uint32_t b) {
  a = first_of(job, a);
  b = first_of(job, b);
  if (a == b) return;
  job->firsts[knn_max(a, b)] = (uint32_t)knn_min(a, b);
  job->marks[a] |= LINKED;
  job->marks[b] |= LINKED;
}

static bool read_row(const clustering *job, uint64_t position, uint8_t *row) {
  const knn_snapshot *s = job->s;
  size_t bytes = knn_shape_bytes(s->shape);
  return knn_spool_read(job->ctx, &s->vectors, position * bytes, row, bytes) &&
         (!s->groups.size || knn_spool_read(job->ctx, &s->groups, position * sizeof(uint32_t),
                                            row + bytes, sizeof(uint32_t)));
}

/* Makes each row a cluster, and opens all but the third and later copies of a row. */
static void open_rows(const clustering *job, row_set *open) {
  size_t count = job->s->count;
  size_t bytes = knn_shape_bytes(job->s->shape) + sizeof(uint32_t);
  size_t size = count + count / 2 + 1;
  uint32_t *slots = knn_alloc(job->ctx, size, sizeof *slots); /* an original's position, plus 1 */
  uint32_t *hashes = job->tallies;
  for (uint32_t row = 0; row < count && going(job, row) && read_row(job, row, job->row); row++) {
    uint64_t hash = knn_hash(job->row, bytes);
    hashes[row] = (uint32_t)hash;
    size_t slot = (size_t)(((hash >> 32) * size) >> 32);
    for (; slots[slot]; slot = (slot + 1) % size)
      if (hashes[slots[slot] - 1] == hashes[row] &&
          read_row(job, slots[slot] - 1, job->other_row) &&
          !memcmp(job->row, job->other_row, bytes))
        break;
    if (!slots[slot]) slots[slot] = row + 1;
    uint32_t original = slots[slot] - 1;
    bool spare = job->marks[original] & COPIED;
    if (original != row) job->marks[original] |= COPIED;
    job->firsts[row] = spare ? original : row;
    if (spare)
      job->marks[row] = SPARE;
    else
      open->rows[open->count++] = row;
  }
  knn_free(slots);
}

/* A spare copy links to whatever its original does, the original's open copy included. */
static void label_rows(const clustering *job) {
  for (uint32_t row = 0; row < job->s->count && going(job, row); row++) {
    uint32_t earlier = job->firsts[row];
    bool alone = job->marks[row] & SPARE && !(job->marks[earlier] & LINKED);
    job->firsts[row] = alone ? row : job->firsts[earlier];
  }
}

static bool gather(const clustering *job, row_set set, bool by_cluster, knn_snapshot *copy) {
  copy->shape = job->s->shape;
  bool grouped = by_cluster || job->options.group_rule != KNN_GROUP_ANY;
  for (size_t i = 0; i < set.count && going(job, i) && read_row(job, set.rows[i], job->row); i++) {
    uint32_t group = first_of(job, set.rows[i]);
    if (!by_cluster) memcpy(&group, job->row + knn_shape_bytes(copy->shape), sizeof group);
    if (!knn_snapshot_add(job->ctx, copy, job->row, grouped ? &group : NULL)) break;
  }
  return knn_ok(job->ctx);
}

/* Unites each row of `r` with up to k rows of `s`, and returns how many links it saw. */
static uint64_t link_sets(const clustering *job, row_set r, row_set s, uint64_t k) {
  knn_options options = job->options;
  options.k = k;
  /* Where the groups are free, they spare the pairs within a cluster from being measured. */
  bool by_cluster = options.group_rule == KNN_GROUP_ANY && k == KNN_ALL;
  if (by_cluster) options.group_rule = KNN_GROUP_OTHER;
  bool same = r.rows == s.rows && r.count == s.count;
  knn_snapshot copies[2] = {{.count = 0}};
  knn_join *join = NULL;
  if (gather(job, s, by_cluster, &copies[0]) && (same || gather(job, r, by_cluster, &copies[1])))
    join = knn_join_open_part(job->ctx, &options, &copies[!same], &copies[0], job->grid);
  uint64_t links = 0;
  for (const knn_batch *batch; join && knn_poll(job->ctx, 0) && (batch = knn_join_next(join));) {
    for (size_t i = 0; i < batch->count; i++) {
      const knn_neighbour *list = knn_batch_list(batch, i);
      for (size_t j = 0; j < batch->lengths[i]; j++)
        unite(job, r.rows[batch->first + i], s.rows[list[j].position]);
      links += batch->lengths[i];
    }
  }
  if (join) {
    job->stats->pairs += knn_join_stats(join)->pairs;
    job->stats->kernel = knn_join_stats(join)->kernel;
  }
  knn_join_close(join);
  knn_snapshot_free(job->ctx, &copies[0]);
  knn_snapshot_free(job->ctx, &copies[1]);
  return links;
}

static void swap_rows(row_set set, size_t i, size_t j) {
  uint32_t row = set.rows[i];
  set.rows[i] = set.rows[j];
  set.rows[j] = row;
}

static row_set last_rows(row_set set, size_t count) {
  return (row_set){set.rows + set.count - count, count};
}

/* Closes `count` random rows, and returns how many links they had. */
static uint64_t close_sample(clustering *job, row_set *open, size_t count) {
  for (size_t i = 0; i < count && going(job, i); i++)
    swap_rows(*open, knn_random_below(&job->random, open->count - i), open->count - i - 1);
  uint64_t links = link_sets(job, *open, last_rows(*open, count), KNN_ALL);
  open->count -= count;
  return links;
}

/* Whether the pairs among so many rows of one cluster would cost more than another join. */
static bool is_large(size_t members, row_set open) {
  return open.count > FEW_ROWS &&
         (double)members > fmin(8 * sqrt((double)open.count), (double)open.count / 4);
}

/* Moves a cluster's open rows to the end, and returns their count. */
static size_t collect_members(const clustering *job, row_set open, uint32_t member) {
  uint32_t first = first_of(job, member);
  size_t outside = 0;
  for (size_t i = 0; i < open.count && going(job, i); i++)
    if (first_of(job, open.rows[i]) != first) swap_rows(open, i, outside++);
  return open.count - outside;
}

/* Closes a cluster's rows while many are open. A few of them go first, as bait: each row that they
 * draw in need not meet the rest. */
static void close_cluster(const clustering *job, row_set *open, uint32_t member) {
  size_t bait = FIRST_BAIT_ROWS;
  for (size_t members; is_large(members = collect_members(job, *open, member), *open);) {
    row_set outside = {open->rows, open->count - members};
    row_set inside = last_rows(*open, outside.count ? knn_min(bait, members) : members);
    if (!knn_ok(job->ctx)) return;
    bool drew = outside.count && link_sets(job, outside, inside, 1);
    bait = drew ? knn_min(bait, KNN_MAX_ROWS / GROWTH) * GROWTH : KNN_MAX_ROWS;
    open->count -= inside.count;
  }
}

static void close_large_clusters(const clustering *job, row_set *open) {
  while (open->count > FEW_ROWS && knn_ok(job->ctx)) {
    for (size_t i = 0; i < open->count && going(job, i); i++)
      job->tallies[first_of(job, open->rows[i])] = 0;
    uint32_t largest = first_of(job, open->rows[0]);
    for (size_t i = 0; i < open->count && going(job, i); i++) {
      uint32_t first = first_of(job, open->rows[i]);
      if (++job->tallies[first] > job->tallies[largest]) largest = first;
    }
    if (!is_large(job->tallies[largest], *open)) return;
    close_cluster(job, open, largest);
  }
}

static void close_all(clustering *job, row_set open) {
  for (size_t sample = 1; open.count > FEW_ROWS && sample <= open.count / 4 && knn_ok(job->ctx);
       sample *= GROWTH) {
    uint64_t links = close_sample(job, &open, sample);
    close_large_clusters(job, &open);
    /* A dense region that this many samples missed is too small to matter. */
    bool telling = 16 * (uint64_t)sample * sample >= open.count;
    if (telling && links <= (uint64_t)sample * AFFORDABLE_LINKS_PER_ROW) break;
  }
  if (open.count > 1) link_sets(job, open, open, KNN_ALL);
}

/* Under group=same each large group is a job of its own. The small ones share one join. */
static void close_by_group(clustering *job, row_set open) {
  uint32_t *groups = job->tallies;
  if (!knn_spool_read(job->ctx, &job->s->groups, 0, groups, job->s->count * sizeof *groups)) return;
  uint32_t *sorted = knn_sort_by_key(job->ctx, (knn_span){open.rows, 0, open.count}, groups);
  row_set small = {open.rows, 0};
  job->options.group_rule = KNN_GROUP_ANY;
  /* A group's turn overwrites the tallies of its own rows alone. */
  for (size_t first = 0, end; first < open.count && knn_poll(job->ctx, 0); first = end) {
    for (end = first + 1; end < open.count && groups[sorted[end]] == groups[sorted[first]];) end++;
    if (end - first > FEW_ROWS)
      close_all(job, (row_set){sorted + first, end - first});
    else
      for (size_t i = first; i < end; i++) small.rows[small.count++] = sorted[i];
  }
  knn_free(sorted);
  job->options.group_rule = KNN_GROUP_SAME;
  if (small.count > 1) link_sets(job, small, small, KNN_ALL);
}

/* NPsim's grid comes from all of S, whichever rows a join is given. */
static knn_grid *cut_grid(const clustering *job) {
  knn_context *ctx = job->ctx;
  knn_inputs inputs = {.whole.options = job->options, .s = job->s};
  knn_snapshot_rows(job->s, &inputs.whole.s);
  return knn_inputs_grid(ctx, &inputs, knn_left(ctx->memory, ctx->spooled));
}

bool knn_clusters_find(knn_context *ctx, const knn_options *options, knn_snapshot *s,
                       uint32_t *firsts, knn_stats *stats) {
  size_t row_bytes = knn_shape_bytes(s->shape) + sizeof(uint32_t);
  /* Each join copies its rows, and needs room to do so. */
  if (s->vectors.size > ctx->memory / 4 && !knn_spool_spill(ctx, &s->vectors)) return false;
  clustering job = {.ctx = ctx,
                    .options = *options,
                    .s = s,
                    .stats = stats,
                    .random = knn_random_start(options->seed, "clusters"),
                    .tallies = knn_alloc(ctx, s->count, sizeof(uint32_t)),
                    .marks = knn_alloc(ctx, s->count, 1),
                    .row = knn_alloc(ctx, 1, row_bytes),
                    .other_row = knn_alloc(ctx, 1, row_bytes)};
  job.firsts = firsts;
  job.options.twin_rule = KNN_TWIN_EXCLUDED;
  row_set open = {knn_alloc(ctx, s->count, sizeof(uint32_t)), 0};
  if (options->metric == KNN_NPSIM && knn_ok(ctx)) job.grid = cut_grid(&job);
  uint64_t held = (uint64_t)s->count * ROW_BYTES + (job.grid ? knn_grid_bytes(job.grid) : 0);
  if (held > ctx->memory / 2) held = ctx->memory / 2;
  ctx->reserved += held;
  if (knn_ok(ctx)) open_rows(&job, &open);
  if (knn_ok(ctx)) (options->group_rule == KNN_GROUP_SAME ? close_by_group : close_all)(&job, open);
  if (knn_ok(ctx)) label_rows(&job);
  ctx->reserved -= held;
  knn_grid_close(job.grid);
  knn_free(open.rows);
  knn_free(job.tallies);
  knn_free(job.marks);
  knn_free(job.row);
  knn_free(job.other_row);
  return knn_ok(ctx);
}
