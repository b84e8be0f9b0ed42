#include "scan/priming.h"

#define MOST_DIMENSIONS ((size_t)2048)
#define GAUGING_WITNESSES ((size_t)24)

/* One of the rows that prove a reach may be the twin. */
static size_t witnesses(const knn_scan *scan) {
  return scan->lists.limit + 1;
}

knn_meeting knn_priming_for(const knn_scan *scan, knn_span held, knn_span streamed) {
  streamed.count = knn_min(streamed.count, KNN_PRIMING_ROWS);
  /* Sketches give no upper bounds, and a row under min_distance proves nothing. */
  if (!scan->lists.tracked || scan->basis.width || isfinite(scan->problem->options.min_distance) ||
      witnesses(scan) > KNN_PRIMING_CLASSES * 3 / 4 || streamed.count < 3 * witnesses(scan) ||
      scan->s_full.stride > MOST_DIMENSIONS)
    return (knn_meeting){.flow = KNN_HELD_PRIME};
  return (knn_meeting){held, streamed, KNN_HELD_PRIME};
}

KNN_INLINE void lower_uppers(knn_form form, const int32_t *restrict scores, knn_terms streamed,
                             const knn_panel_terms *restrict panel, float *restrict uppers) {
  for (size_t j = 0; j < KNN_PANEL_ROWS; j++) {
    knn_terms held = {.scale = panel->scale[j], .norm = panel->norm[j], .error = panel->error[j]};
    float upper = knn_bounds_of(form, scores[j], &held, &streamed).upper;
    uppers[j] = upper < uppers[j] ? upper : uppers[j];
  }
}

/* An insertion sort in every column at once, as far as row `wanted` - 1. */
static void sort_lowest(knn_primer *primer, size_t wanted) {
  for (size_t from = 1; from < KNN_PRIMING_CLASSES; from++) {
    for (size_t to = 0; to < knn_min(from, wanted); to++) {
      float *restrict kept = primer->uppers[to];
      float *restrict passed = primer->uppers[from];
      for (size_t j = 0; j < KNN_PANEL_ROWS; j++) {
        float lesser = kept[j] < passed[j] ? kept[j] : passed[j];
        passed[j] = kept[j] > passed[j] ? kept[j] : passed[j];
        kept[j] = lesser;
      }
    }
  }
}

void knn_prime(knn_scan *scan, knn_primer *primer, const knn_meeting *priming, size_t panel,
               const knn_panels *panels, knn_tile *tile, knn_gathered *gathered) {
  const knn_panel_terms *terms = &panels->terms[panel];
  for (size_t i = 0; i < KNN_PRIMING_CLASSES; i++)
    for (size_t j = 0; j < KNN_PANEL_ROWS; j++) primer->uppers[i][j] = INFINITY;
  for (size_t offset = 0; offset < priming->streamed.count; offset += KNN_TILE_ROWS) {
    size_t count = knn_tile_load(tile, gathered, &scan->s_full, priming->streamed, offset);
    knn_panels_score(panels, &scan->coder, panel, tile);
    for (size_t i = 0; i < count; i++) {
      float *uppers = primer->uppers[(offset + i) % KNN_PRIMING_CLASSES];
      if (scan->coder.form == KNN_FORM_EUCLIDEAN)
        lower_uppers(KNN_FORM_EUCLIDEAN, tile->scores[i], tile->terms[i], terms, uppers);
      else if (scan->coder.form == KNN_FORM_INNER)
        lower_uppers(KNN_FORM_INNER, tile->scores[i], tile->terms[i], terms, uppers);
      else
        lower_uppers(KNN_FORM_ABSOLUTE, tile->scores[i], tile->terms[i], terms, uppers);
    }
  }
  size_t rank = priming->flow == KNN_HELD_GAUGE ? GAUGING_WITNESSES : witnesses(scan);
  sort_lowest(primer, rank);
  size_t first = panel * KNN_PANEL_ROWS;
  for (size_t j = 0; j < knn_min(KNN_PANEL_ROWS, priming->held.count - first); j++)
    knn_lists_tighten(&scan->lists, knn_span_row(priming->held, first + j),
                      primer->uppers[rank - 1][j]);
}
