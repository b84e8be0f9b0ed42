/* What the engine is asked, and what it reports about its answer. */
#ifndef KNN_BASE_PROBLEM_H
#define KNN_BASE_PROBLEM_H

#include "base/vector.h"

typedef enum knn_metric {
  KNN_L2,
  KNN_COSINE,
  KNN_DOT,
  KNN_L1,
  KNN_HAMMING, /* for KNN_BIT only, which has no other metric */
  KNN_NPSIM,
  KNN_METRIC_COUNT
} knn_metric;

typedef enum knn_strategy {
  KNN_EXACT,
  KNN_APPROX,
  KNN_EQUAL_WIDTH,
  KNN_DST,
  KNN_BNLJ,
  KNN_STRATEGY_COUNT
} knn_strategy;

typedef enum knn_kernel_id {
  KNN_KERNEL_PORTABLE,
  KNN_KERNEL_AVX2,
  KNN_KERNEL_AVX512,
  KNN_KERNEL_AMX,
  KNN_KERNEL_NEON,
  KNN_KERNEL_COUNT,
  KNN_KERNEL_BEST = KNN_KERNEL_COUNT
} knn_kernel_id;

/* The names that users type. */
extern const char *const knn_metric_names[KNN_METRIC_COUNT];
extern const char *const knn_strategy_names[KNN_STRATEGY_COUNT];
extern const char *const knn_kernel_names[KNN_KERNEL_COUNT];

/* A row's twin is the row of S with the same id. */
typedef enum knn_twin_rule {
  KNN_TWIN_ORDINARY, /* a row like any other, so twins need not be known */
  KNN_TWIN_EXCLUDED, /* never a neighbour */
  KNN_TWIN_FIRST     /* wins ties */
} knn_twin_rule;

typedef enum knn_group_rule { KNN_GROUP_ANY, KNN_GROUP_SAME, KNN_GROUP_OTHER } knn_group_rule;

#define KNN_ALL UINT64_MAX

typedef struct knn_options {
  uint64_t k; /* at least 1; KNN_ALL for every eligible row */
  knn_strategy strategy;
  knn_metric metric;
  knn_kernel_id kernel;
  knn_twin_rule twin_rule;
  knn_group_rule group_rule;
  double min_distance, radius; /* -INFINITY and INFINITY when not given */
  double recall;
  uint64_t seed;
  double theta;
  uint64_t partitions, leaf, window, intervals; /* 0 when not given */
} knn_options;

/* Every option at its default, with k = 1. */
knn_options knn_default_options(void);

/* A fixed `window`, worked out for all of S: each row's partition, and how many partitions a row
 * of R searches on each side. */
typedef struct knn_routes {
  const uint32_t *s_parts, *r_parts, *r_widths;
} knn_routes;

/* A join whose rows are all in memory. R and S have one shape, and neither is empty. */
typedef struct knn_problem {
  knn_options options;
  knn_rows r, s;
  bool same;                   /* R and S are the same rows, and each is its own twin */
  const uint32_t *twins;       /* otherwise each R row's twin or KNN_NO_ROW; NULL if none has one */
  const struct knn_grid *grid; /* under NPsim; cut from all of S, though `s` may be a slice */
  const knn_routes *routes;    /* only where `s` is a slice; lists may then be short */
} knn_problem;

static inline uint32_t knn_twin_of(const knn_problem *problem, size_t r) {
  if (problem->options.twin_rule == KNN_TWIN_ORDINARY) return KNN_NO_ROW;
  if (problem->same) return (uint32_t)r;
  return problem->twins ? problem->twins[r] : KNN_NO_ROW;
}

/* Whether a point of `group` may match row `position` of `s`. */
static inline bool knn_group_allows(const knn_options *options, uint32_t group, const knn_rows *s,
                                    size_t position) {
  knn_group_rule rule = options->group_rule;
  return rule == KNN_GROUP_ANY || (group == s->groups[position]) == (rule == KNN_GROUP_SAME);
}

static inline bool knn_groups_allow(const knn_problem *problem, size_t r, size_t s) {
  return problem->options.group_rule == KNN_GROUP_ANY ||
         knn_group_allows(&problem->options, problem->r.groups[r], &problem->s, s);
}

static inline bool knn_distance_allowed(const knn_options *options, double distance) {
  return distance >= options->min_distance && distance <= options->radius;
}

/* The longest list that a row of R can get. */
static inline size_t knn_list_limit(const knn_problem *problem) {
  return problem->options.k < problem->s.count ? (size_t)problem->options.k : problem->s.count;
}

typedef struct knn_stats {
  knn_strategy strategy; /* the one that ran */
  knn_kernel_id kernel;
  uint64_t pairs;
  double recall;
} knn_stats;

#endif
