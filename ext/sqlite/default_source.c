#include "sqlite/default_source.h"

#include <string.h>

#include "sqlite/named_source.h"
#include "sqlite/words.h"

/* The tables that are likeliest so far. */
typedef struct shortlist {
  knn_prospect prospect;
  int count;
  knn_word_list names;
  char *first;
} shortlist;

static void consider(knn_job *job, shortlist *list, const char *schema, const char *name) {
  knn_prospect prospect = knn_table_prospect(job, schema, name);
  if (prospect == KNN_NO_VECTORS || prospect < list->prospect) return;
  if (prospect > list->prospect) {
    sqlite3_free(list->first);
    char *text = knn_job_allocated(job, sqlite3_mprintf("\"%w\".\"%w\"", schema, name));
    *list = (shortlist){.prospect = prospect, .first = text};
  }
  list->count++;
  knn_word_list_add(&list->names, name);
}

static void survey(knn_job *job, shortlist *list, bool in_main) {
  enum { SCHEMA, NAME, TYPE };
  sqlite3_stmt *tables = knn_job_prepare(job, "PRAGMA %stable_list", in_main ? "main." : "");
  while (knn_job_step(job, tables)) {
    const char *name = knn_job_text(job, tables, NAME);
    if (!strcmp(knn_job_text(job, tables, TYPE), "table") && sqlite3_strnicmp(name, "sqlite_", 7))
      consider(job, list, knn_job_text(job, tables, SCHEMA), name);
  }
  sqlite3_finalize(tables);
}

char *knn_only_vector_table(knn_job *job, bool *in_main) {
  shortlist list = {0};
  survey(job, &list, true);
  *in_main = list.count;
  if (!list.count) survey(job, &list, false);
  if (list.count == 1 && knn_ok(&job->ctx)) return list.first;
  sqlite3_free(list.first);
  if (list.count)
    knn_fail(&job->ctx, KNN_INVALID,
             "several tables have a vector column: %s; name one as the third argument",
             list.names.text);
  else
    knn_fail(&job->ctx, KNN_INVALID,
             "no ordinary table has a vector column; name a source as the third argument");
  return NULL;
}
