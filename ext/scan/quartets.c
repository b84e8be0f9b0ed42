#include "scan/quartets.h"

#define TRAITS 3
#define QUARTETS_IN_PANEL (KNN_PANEL_ROWS / KNN_QUARTET)

/* Each trait is scaled by its effect on a squared distance. */
static void describe(knn_quartets *quartets, const knn_codes *codes, const knn_lists *lists,
                     knn_span rows) {
  float norms = 0;
  float scales = 0x1p-100F;
  for (size_t i = 0; i < rows.count; i++) {
    const knn_terms *terms = knn_codes_terms(codes, knn_span_row(rows, i));
    norms += terms->norm;
    scales += terms->scale;
  }
  for (size_t i = 0; i < rows.count; i++) {
    const knn_terms *terms = knn_codes_terms(codes, knn_span_row(rows, i));
    float reach = lists ? knn_lists_reach(lists, knn_span_row(rows, i)) : 0;
    quartets->traits[i][0] = terms->scale / scales * norms;
    quartets->traits[i][1] = terms->norm;
    quartets->traits[i][2] = reach < 0x1p60F ? reach * reach : 0x1p120F;
    quartets->items[i] = i;
  }
}

static void halve(knn_context *ctx, int worker, knn_quartets *quartets, uint64_t *items,
                  size_t count, size_t half) {
  float spreads[TRAITS] = {0};
  for (size_t i = 0; i < count / 2; i++)
    for (size_t t = 0; t < TRAITS; t++)
      spreads[t] += fabsf(quartets->traits[(uint32_t)items[i]][t] -
                          quartets->traits[(uint32_t)items[count - 1 - i]][t]);
  size_t widest = 0;
  for (size_t t = 1; t < TRAITS; t++) widest = spreads[t] > spreads[widest] ? t : widest;
  for (size_t i = 0; i < count; i++)
    items[i] = knn_keyed(quartets->traits[(uint32_t)items[i]][widest], (uint32_t)items[i]);
  knn_select_lowest(ctx, worker, items, count, half);
}

knn_span knn_quartets_arrange(knn_context *ctx, int worker, knn_quartets *quartets,
                              const knn_codes *codes, const knn_lists *lists, knn_span rows) {
  size_t whole = rows.count - rows.count % KNN_PANEL_ROWS;
  describe(quartets, codes, lists, rows);
  for (size_t half = KNN_MOST_HELD / 2; half >= KNN_QUARTET; half /= 2)
    for (size_t first = 0; first + half < whole; first += 2 * half)
      halve(ctx, worker, quartets, quartets->items + first, knn_min(2 * half, whole - first), half);
  for (size_t i = 0; i < rows.count; i++) {
    size_t within = i % KNN_PANEL_ROWS;
    size_t place = i - within + within % KNN_QUARTET * QUARTETS_IN_PANEL + within / KNN_QUARTET;
    quartets->order[i < whole ? place : i] = knn_span_row(rows, (uint32_t)quartets->items[i]);
  }
  return (knn_span){quartets->order, 0, rows.count};
}
