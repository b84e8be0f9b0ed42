/* The lists that a graph's source has now, held by the connection and not yet stored. */
#ifndef KNN_SQLITE_GRAPH_DRAFT_H
#define KNN_SQLITE_GRAPH_DRAFT_H

#include "sqlite/graph.h"
#include "sqlite/results.h"

/* What is known of a row. */
enum {
  KNN_ROW_KEPT = 1,        /* it is stored as it is, and in the same order among other such rows */
  KNN_ROW_NEW_LIST = 2,    /* its stored list may be wrong */
  KNN_ROW_NEW_REVERSE = 4, /* other rows list it than before */
  KNN_ROW_FLIPPED = 8      /* while two lists are compared */
};

typedef struct knn_draft {
  knn_results results; /* its job records the errors of everything that makes or reads a draft */
  int users;
  uint64_t *fingerprints; /* this and `marks` are by position */
  uint8_t *marks;
  size_t fresh;   /* rows that are not kept */
  knn_ids gone;   /* stored keys that are not kept: a changed row is both gone and fresh */
  bool unchanged; /* the stored lists are right, and the draft has none */
  bool patched;   /* the marks say what to store; otherwise everything is new */
} knn_draft;

typedef enum knn_draft_aim {
  KNN_DRAFT_COMPARE, /* only to learn whether it is `unchanged` */
  KNN_DRAFT_READ,
  KNN_DRAFT_SAVE /* which alone may draw a progress bar */
} knn_draft_aim;

/* Reads the source, and builds on what is stored. Has one user, the caller. NULL on an error. */
knn_draft *knn_draft_make(knn_job *job, knn_graph *graph, knn_draft_aim aim);

/* Safe on NULL. */
void knn_draft_release(knn_draft *draft);

static inline knn_job *knn_draft_job(knn_draft *draft) {
  return &draft->results.run.job;
}

static inline knn_dataset *knn_draft_rows(knn_draft *draft) {
  return &draft->results.run.datasets[0];
}

/* Where the row with this key is now, or KNN_NO_ROW. */
static inline bool knn_draft_position(knn_draft *draft, const knn_value *key, uint32_t *position) {
  knn_dataset *rows = knn_draft_rows(draft);
  return knn_id_position(knn_draft_job(draft), &rows->finder, &rows->ids, key, position);
}

#endif
