#include "sqlite/functions.h"

#include "knnjoin.h"
#include "scan/measure.h"
#include "sqlite/json_vector.h"
#include "sqlite/options.h"
#include "sqlite/vector_value.h"

#define MOST_ARGUMENTS 3
#define JSON_SUBTYPE 'J'
#define PURE (SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS)

/* From SQLite 3.45; earlier versions ignore it. */
#ifndef SQLITE_RESULT_SUBTYPE
#define SQLITE_RESULT_SUBTYPE 0x001000000
#endif

/* What one call works with. Its result is NULL unless the body sets one or records an error. */
typedef struct invocation {
  knn_job job;
  sqlite3_context *call;
  sqlite3_value *arguments[MOST_ARGUMENTS]; /* NULL where absent */
  knn_settings settings;
  knn_decoder decoders[2];
} invocation;

typedef struct scalar_function {
  const char *name;
  int fewest, most, flags;
  void (*body)(invocation *in);
} scalar_function;

typedef struct registration {
  const scalar_function *function;
  knn_connection *connection;
} registration;

static void vector_function(invocation *in) {
  knn_job *job = &in->job;
  knn_decoder *decoder = &in->decoders[0];
  if (!knn_settings_set(job, &in->settings, KNN_OPTION_TYPE, in->arguments[1])) return;
  knn_type type = in->settings.type;
  int given = sqlite3_value_type(in->arguments[0]);
  decoder->shape.type = given == SQLITE_BLOB ? KNN_F32 : type;
  const void *vector;
  if (!knn_decode_argument(job, decoder, in->arguments[0], "the vector", &vector)) return;
  size_t size = knn_shape_bytes((knn_shape){type, decoder->shape.dimensions});
  if (!knn_decoder_convert(job, decoder, type, &vector))
    knn_fail(&job->ctx, KNN_INVALID, "the vector: %s", decoder->fault);
  else if (given != SQLITE_NULL)
    sqlite3_result_blob(in->call, vector ? vector : "", (int)size, SQLITE_TRANSIENT);
}

static void result_json(const invocation *in, char *json) {
  if (!json) return;
  sqlite3_result_text(in->call, json, -1, sqlite3_free);
  sqlite3_result_subtype(in->call, JSON_SUBTYPE);
}

static void json_function(invocation *in) {
  knn_job *job = &in->job;
  knn_decoder *decoder = &in->decoders[0];
  if (!knn_settings_set(job, &in->settings, KNN_OPTION_TYPE, in->arguments[1])) return;
  decoder->shape.type = in->settings.type;
  const void *vector;
  if (sqlite3_value_type(in->arguments[0]) != SQLITE_NULL &&
      knn_decode_argument(job, decoder, in->arguments[0], "the vector", &vector))
    result_json(in, knn_json_write(job, decoder->shape, vector));
}

static void distance_function(invocation *in) {
  static const char *const names[] = {"the first vector", "the second vector"};
  knn_job *job = &in->job;
  if (!knn_settings_read(job, &in->settings, KNN_FOR_DISTANCE, in->arguments[2])) return;
  knn_metric metric = in->settings.engine.metric;
  if (metric == KNN_NPSIM) {
    knn_fail(&job->ctx, KNN_INVALID, "metric npsim depends on a whole table; use knn_join");
    return;
  }
  knn_shape shape = {in->settings.type, (size_t)in->settings.dimensions};
  const void *vectors[2];
  for (int i = 0; i < 2; i++) {
    in->decoders[i].shape = shape;
    if (!knn_decode_argument(job, &in->decoders[i], in->arguments[i], names[i], &vectors[i]))
      return;
    shape = in->decoders[i].shape;
  }
  for (int i = 0; i < 2; i++)
    if (!vectors[i] || (metric == KNN_COSINE && knn_vector_is_zero(shape, vectors[i]))) return;
  const knn_kernel *kernel = knn_kernel_pick(&job->ctx, in->settings.engine.kernel, 0);
  knn_probe probe = {0};
  if (kernel && knn_probe_init(&job->ctx, &probe, kernel, metric, shape)) {
    knn_probe_set(&probe, shape.type, vectors[0]);
    sqlite3_result_double(in->call, knn_measure(&probe, vectors[1]));
  }
  knn_probe_free(&probe);
}

static void stats_function(invocation *in) {
  const knn_report *report = &in->job.connection->latest;
  const knn_stats *engine = &report->engine;
  if (!report->threads) return;
  /* A search with nothing to compare has picked no kernel. */
  const knn_kernel *kernel =
      engine->kernel == KNN_KERNEL_BEST ? knn_kernel_pick(&in->job.ctx, KNN_KERNEL_BEST, 0) : NULL;
  char *json = sqlite3_mprintf(
      "{\"strategy\":\"%s\",\"kernel\":\"%s\",\"threads\":%d,\"r_rows\":%llu,\"s_rows\":%llu,"
      "\"skipped\":%llu,\"dimensions\":%llu,\"pairs\":%llu,\"recall\":%.6g,\"seconds\":%.6f}",
      knn_strategy_names[engine->strategy], knn_kernel_names[kernel ? kernel->id : engine->kernel],
      report->threads, (sqlite3_uint64)report->r_rows, (sqlite3_uint64)report->s_rows,
      (sqlite3_uint64)report->skipped, (sqlite3_uint64)report->dimensions,
      (sqlite3_uint64)engine->pairs, engine->recall, report->seconds);
  result_json(in, knn_job_allocated(&in->job, json));
}

static void version_function(invocation *in) {
  sqlite3_result_text(in->call, KNNJOIN_VERSION, -1, SQLITE_STATIC);
}

static const scalar_function functions[] = {
    {"knn_vector", 1, 2, PURE, vector_function},
    {"knn_json", 1, 2, PURE | SQLITE_RESULT_SUBTYPE, json_function},
    {"knn_distance", 2, 3, PURE, distance_function},
    {"knn_stats", 0, 0, SQLITE_RESULT_SUBTYPE, stats_function},
    {"knn_version", 0, 0, PURE, version_function},
};

static void invoke(sqlite3_context *call, int count, sqlite3_value **arguments) {
  const registration *called = sqlite3_user_data(call);
  invocation in = {.call = call, .settings = knn_default_settings()};
  for (int i = 0; i < count; i++) in.arguments[i] = arguments[i];
  knn_job_start(&in.job, called->connection, called->function->name);
  called->function->body(&in);
  knn_job_raise(&in.job, call);
  knn_decoder_free(&in.decoders[0]);
  knn_decoder_free(&in.decoders[1]);
  knn_job_end(&in.job);
}

static void unregister(void *entry) {
  knn_connection_release(((registration *)entry)->connection);
  sqlite3_free(entry);
}

int knn_functions_register(knn_connection *connection) {
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
    const scalar_function *function = &functions[i];
    for (int count = function->fewest; count <= function->most; count++) {
      registration *entry = sqlite3_malloc(sizeof *entry);
      if (!entry) return SQLITE_NOMEM;
      *entry = (registration){function, knn_connection_retain(connection)};
      int code = sqlite3_create_function_v2(connection->db, function->name, count,
                                            SQLITE_UTF8 | function->flags, entry, invoke, NULL,
                                            NULL, unregister);
      if (code != SQLITE_OK) return code;
    }
  }
  return SQLITE_OK;
}
