/* Noticing, from one statement to the next, that a schema's tables may have changed. */
#ifndef KNN_SQLITE_WATCH_H
#define KNN_SQLITE_WATCH_H

#include "sqlite/job.h"

/* All zero watches nothing. It holds a statement that is never left running, so it does not block
 * VACUUM; end it in an xDisconnect, which SQLite calls before it closes the connection. */
typedef struct knn_watch {
  char *schema;
  sqlite3_stmt *sentinel;
  int preparations;
  unsigned version;
} knn_watch;

typedef enum knn_verdict {
  KNN_UNCHANGED,
  KNN_UNSETTLED, /* a write transaction is open, which may yet roll back */
  KNN_CHANGED
} knn_verdict;

/* Start it before reading. False, with no error, where changes could go unseen. */
bool knn_watch_start(knn_job *job, knn_watch *watch, const char *schema);

knn_verdict knn_watch_check(knn_job *job, knn_watch *watch);

/* Leaves it all zero. */
void knn_watch_end(knn_watch *watch);

#endif
