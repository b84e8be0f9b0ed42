/* The options string, and the arguments that go with it: k and the strategy. */
#ifndef KNN_SQLITE_OPTIONS_H
#define KNN_SQLITE_OPTIONS_H

#include "sqlite/job.h"

/* Whose options they are. */
typedef enum knn_caller {
  KNN_FOR_JOIN = 1 << 0,
  KNN_FOR_SEARCH = 1 << 1,
  KNN_FOR_GRAPH = 1 << 2,
  KNN_FOR_CLUSTERS = 1 << 3,
  KNN_FOR_PARTITIONS = 1 << 4,
  KNN_FOR_READ = 1 << 5,
  KNN_FOR_DISTANCE = 1 << 6
} knn_caller;

typedef enum knn_option {
  KNN_OPTION_K,
  KNN_OPTION_STRATEGY,
  KNN_OPTION_METRIC,
  KNN_OPTION_TYPE,
  KNN_OPTION_DIMENSIONS,
  KNN_OPTION_SELF,
  KNN_OPTION_POINT,
  KNN_OPTION_RADIUS,
  KNN_OPTION_MIN_DISTANCE,
  KNN_OPTION_GROUP_BY,
  KNN_OPTION_GROUP,
  KNN_OPTION_RECALL,
  KNN_OPTION_SEED,
  KNN_OPTION_PARTITIONS,
  KNN_OPTION_LEAF,
  KNN_OPTION_WINDOW,
  KNN_OPTION_THETA,
  KNN_OPTION_INTERVALS,
  KNN_OPTION_THREADS,
  KNN_OPTION_MEMORY,
  KNN_OPTION_KERNEL,
  KNN_OPTION_PROGRESS,
  KNN_OPTION_COUNT
} knn_option;

typedef enum knn_point_kind { KNN_POINT_ID, KNN_POINT_VECTOR } knn_point_kind;

/* Plain data, which may be copied. A field whose option was not given is 0 or its default. */
typedef struct knn_settings {
  knn_options engine; /* its k may be 0 here, and its twin rule is not yet decided */
  uint32_t given;     /* a bit for each knn_option */
  knn_type type;      /* KNN_BIT under `metric=hamming` */
  knn_point_kind point;
  unsigned self, progress, other_group;
  uint64_t dimensions, threads, memory;
  char group_by[256];
} knn_settings;

static inline bool knn_given(const knn_settings *settings, knn_option option) {
  return settings->given >> option & 1;
}

static inline knn_settings knn_default_settings(void) {
  return (knn_settings){.engine = knn_default_options()};
}

/* Reads `name=value` pairs into `settings`. May be called more than once. */
bool knn_settings_parse(knn_job *job, knn_settings *settings, knn_caller caller, const char *text);

/* Checks that the options suit each other, and fills in what they imply. Call it once, last. */
bool knn_settings_finish(knn_job *job, knn_settings *settings, knn_caller caller);

/* Both of those for an argument, which may be absent or NULL. Set the strategy first. */
bool knn_settings_read(knn_job *job, knn_settings *settings, knn_caller caller,
                       sqlite3_value *options);

/* Sets one option from an argument of its own. An absent or NULL one leaves the default. */
bool knn_settings_set(knn_job *job, knn_settings *settings, knn_option option,
                      sqlite3_value *argument);

/* Sets k from an argument, after the options: NULL needs a radius. */
bool knn_settings_set_k(knn_job *job, knn_settings *settings, sqlite3_value *k);

/* Sets the radius from an argument, before the options. */
bool knn_settings_set_radius(knn_job *job, knn_settings *settings, sqlite3_value *radius);

/* Gives the job its threads and its memory budget. */
void knn_settings_apply(knn_job *job, const knn_settings *settings);

/* The text of an argument, called `what` in the error if it is anything else. */
const char *knn_text_argument(knn_job *job, sqlite3_value *argument, const char *what);

#endif
