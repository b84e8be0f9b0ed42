/* Ranks a set of targets by their estimated distance from each of many rows. */
#ifndef KNN_SCAN_RANKER_H
#define KNN_SCAN_RANKER_H

#include "scan/panels.h"

/* All zero is empty. Workers may share one once it is set. */
typedef struct knn_targets {
  knn_panels panels;
  size_t padded;            /* their count, to whole panels */
  float *weights, *offsets; /* a row's key for a target is offset + weight * their product */
  size_t weights_capacity, offsets_capacity;
} knn_targets;

/* Targets rank by Euclidean distance, taking their `norm` for a squared length, or by their
 * scores alone. */
bool knn_targets_set(knn_context *ctx, knn_targets *targets, const knn_coder *coder,
                     const knn_codes *codes, knn_span rows, bool scores_alone);

void knn_targets_free(knn_targets *targets);

/* One worker's. All zero is empty. */
typedef struct knn_ranker {
  _Alignas(KNN_LINE) knn_tile tile;
  knn_gathered gathered;
  float *keys;
  uint32_t *numbers; /* room for a number for each target */
  size_t keys_capacity, numbers_capacity;
} knn_ranker;

/* Is given the keys of the span's row i, padded as the kernel's `smallest` takes them. */
typedef void knn_key_reader(void *job, size_t i, float *keys, uint32_t *numbers);

void knn_rank(knn_context *ctx, int worker, knn_ranker *ranker, const knn_coder *coder,
              const knn_targets *targets, const knn_codes *codes, knn_span rows,
              knn_key_reader *reader, void *job);

void knn_ranker_free(knn_ranker *ranker);

#endif
