#include "sqlite/reader.h"

#include "sqlite/vector_value.h"

typedef struct reader {
  knn_job *job;
  const knn_source *source;
  const knn_settings *settings;
  knn_decoder decoder;
  uint64_t count;
} reader;

static bool read_column(const reader *in, int index, knn_value *value) {
  return knn_value_read(in->job, index < 0 ? NULL : sqlite3_column_value(in->source->rows, index),
                        value);
}

/* An expression such as sqlite-vec's vec_int8(...) has no declaration, only a tag. */
static bool check_tag(const reader *in) {
  knn_type tagged;
  if (knn_given(in->settings, KNN_OPTION_TYPE) ||
      !knn_tagged_type(sqlite3_column_value(in->source->rows, KNN_VECTOR_INDEX), &tagged) ||
      tagged == in->decoder.shape.type)
    return true;
  return knn_source_refuse(in->job, in->source, "it holds sqlite-vec's %s vectors; use %s%s",
                           knn_type_names[tagged], tagged == KNN_BIT ? "metric=" : "type=",
                           tagged == KNN_BIT ? "hamming" : knn_type_names[tagged]);
}

static bool read_row(reader *in, knn_source_row *row) {
  knn_job *job = in->job;
  knn_value stored;
  in->count++;
  if (!read_column(in, KNN_ID_INDEX, &row->id) || !read_column(in, KNN_VECTOR_INDEX, &stored) ||
      !read_column(in, in->source->group_index, &row->group))
    return false;
  if (row->id.type == SQLITE_NULL)
    return knn_source_refuse(job, in->source, "row %llu has a NULL id",
                             (unsigned long long)in->count);
  if (!row->shape.dimensions && !check_tag(in)) return false;
  if (!knn_decode(job, &in->decoder, &stored, &row->vector) ||
      !knn_decoder_convert(job, &in->decoder, row->shape.type, &row->vector))
    return knn_source_refuse(job, in->source, "id %s: %s", knn_value_literal(&row->id).text,
                             in->decoder.fault);
  if (!row->vector) return true;
  row->shape.dimensions = in->decoder.shape.dimensions;
  if ((in->source->group_index >= 0 && row->group.type == SQLITE_NULL) ||
      (in->settings->engine.metric == KNN_COSINE && knn_vector_is_zero(row->shape, row->vector)))
    row->vector = NULL;
  return true;
}

/* Stepping the source notices interrupts, so the loop needs no polls. */
bool knn_source_read(knn_job *job, knn_source *source, const knn_settings *settings, knn_type type,
                     knn_row_visitor *visit, void *state) {
  if (!knn_source_enter(job, source)) return false;
  reader in = {.job = job, .source = source, .settings = settings, .decoder.shape = source->shape};
  knn_source_row row = {.shape.type = type};
  while (knn_job_step(job, source->rows) && read_row(&in, &row) && visit(job, state, &row)) {
  }
  sqlite3_reset(source->rows);
  source->shape = in.decoder.shape;
  knn_decoder_free(&in.decoder);
  knn_source_leave(job);
  return knn_ok(&job->ctx);
}
