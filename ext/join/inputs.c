#include "join/inputs.h"

#include "base/memory.h"

#define SMALL_SPOOL ((uint64_t)64 << 10)
#define READ_BYTES ((size_t)256 << 10)

bool knn_inputs_spill(knn_context *ctx, knn_inputs *inputs) {
  knn_spool *spools[] = {&inputs->r->vectors, &inputs->r->groups, &inputs->s->vectors,
                         &inputs->s->groups, inputs->twins};
  for (size_t i = 0; i < sizeof spools / sizeof(knn_spool *); i++)
    if (spools[i] && spools[i]->size > SMALL_SPOOL && !knn_spool_spill(ctx, spools[i]))
      return false;
  knn_snapshot_rows(inputs->r, &inputs->whole.r);
  knn_snapshot_rows(inputs->s, &inputs->whole.s);
  inputs->whole.twins = NULL;
  return true;
}

/* Copies `size` bytes at `offset` in every row. */
static bool read_columns(knn_context *ctx, const knn_snapshot *snapshot, size_t offset, size_t size,
                         uint8_t *columns) {
  size_t row_bytes = knn_shape_bytes(snapshot->shape);
  size_t step = knn_divide_up(READ_BYTES, row_bytes);
  uint8_t *rows = knn_alloc(ctx, step, row_bytes);
  for (size_t first = 0; first < snapshot->count && knn_ok(ctx); first += step) {
    size_t count = knn_min(step, snapshot->count - first);
    knn_spool_read(ctx, &snapshot->vectors, (uint64_t)first * row_bytes, rows, count * row_bytes);
    for (size_t i = 0; i < count; i++)
      memcpy(columns + (first + i) * size, rows + i * row_bytes + offset, size);
  }
  knn_free(rows);
  return knn_ok(ctx);
}

knn_grid *knn_inputs_grid(knn_context *ctx, const knn_inputs *inputs, size_t memory) {
  const knn_rows *s = &inputs->whole.s;
  if (s->vectors) return knn_grid_build(ctx, &inputs->whole.options, s, memory);
  size_t element = knn_type_bits(s->shape.type) / 8;
  size_t step = knn_min(memory / 2 / (s->count * element) + 1, s->shape.dimensions);
  knn_grid *grid = knn_grid_open(ctx, &inputs->whole.options, s->shape, s->count);
  uint8_t *values = knn_alloc(ctx, s->count, step * element);
  for (size_t first = 0; first < s->shape.dimensions && knn_ok(ctx); first += step) {
    knn_rows columns = {.shape = {s->shape.type, knn_min(step, s->shape.dimensions - first)},
                        .count = s->count,
                        .vectors = values};
    if (read_columns(ctx, inputs->s, first * element, knn_shape_bytes(columns.shape), values))
      knn_grid_cut(ctx, grid, &columns, first, memory / 2);
  }
  knn_free(values);
  if (knn_ok(ctx)) return grid;
  knn_grid_close(grid);
  return NULL;
}

bool knn_slices_init(knn_context *ctx, knn_slices *slices, const knn_problem *whole, size_t rows) {
  bool grouped = whole->options.group_rule != KNN_GROUP_ANY;
  *slices = (knn_slices){knn_alloc(ctx, rows, knn_shape_bytes(whole->s.shape)),
                         grouped ? knn_alloc(ctx, rows, sizeof(uint32_t)) : NULL};
  return knn_ok(ctx);
}

bool knn_slices_load(knn_context *ctx, knn_slices *slices, size_t place,
                     const knn_snapshot *snapshot, size_t first, size_t count) {
  size_t row_bytes = knn_shape_bytes(snapshot->shape);
  return knn_spool_read(ctx, &snapshot->vectors, (uint64_t)first * row_bytes,
                        slices->vectors + place * row_bytes, count * row_bytes) &&
         (!slices->groups ||
          knn_spool_read(ctx, &snapshot->groups, (uint64_t)first * sizeof(uint32_t),
                         slices->groups + place, count * sizeof(uint32_t)));
}

knn_rows knn_slices_rows(const knn_slices *slices, knn_shape shape, size_t place, size_t count) {
  return (knn_rows){shape, count, slices->vectors + place * knn_shape_bytes(shape),
                    slices->groups ? slices->groups + place : NULL};
}

void knn_slices_free(knn_slices *slices) {
  knn_free(slices->vectors);
  knn_free(slices->groups);
}

bool knn_inputs_twins(knn_context *ctx, const knn_inputs *inputs, size_t first, size_t count,
                      uint32_t *twins) {
  const knn_problem *whole = &inputs->whole;
  if (inputs->twins && !whole->same && whole->options.twin_rule != KNN_TWIN_ORDINARY)
    return knn_spool_read(ctx, inputs->twins, (uint64_t)first * sizeof *twins, twins,
                          count * sizeof *twins);
  for (size_t i = 0; i < count; i++) twins[i] = knn_twin_of(whole, first + i);
  return true;
}
