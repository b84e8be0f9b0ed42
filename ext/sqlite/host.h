/* The engine's way to SQLite: interrupts, and temporary files through the connection's VFS. */
#ifndef KNN_SQLITE_HOST_H
#define KNN_SQLITE_HOST_H

#include "base/context.h"

/* Its `host` is a knn_job. */
extern const knn_host knn_sqlite_host;

#endif
