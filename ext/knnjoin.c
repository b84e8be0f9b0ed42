/* The entry point: registers every table and function on a connection. */
#if defined(_WIN32) && !defined(SQLITE_CORE)
#define KNNJOIN_API __declspec(dllexport)
#elif !defined(_WIN32)
#define KNNJOIN_API __attribute__((visibility("default")))
#endif

#include "knnjoin.h"

#include "base/parallel.h"
#include "kernel/kernel.h"
#include "sqlite/clusters_table.h"
#include "sqlite/functions.h"
#include "sqlite/graph_table.h"
#include "sqlite/id_order.h"
#include "sqlite/join_table.h"
#include "sqlite/partitions_table.h"
#include "sqlite/read_table.h"
#include "sqlite/search_table.h"

SQLITE_EXTENSION_INIT1

#define OLDEST_SQLITE 3037000

/* Connections on other threads may be reading the pointer, so it is not written needlessly. */
static void adopt_routines(const sqlite3_api_routines *api) {
  static knn_lock lock;
  static const sqlite3_api_routines *adopted;
  knn_lock_take(&lock);
  if (api != adopted) {
    SQLITE_EXTENSION_INIT2(api)
    adopted = api;
  }
  knn_lock_release(&lock);
}

int sqlite3_knnjoin_init(sqlite3 *db, char **error, const sqlite3_api_routines *api) {
  adopt_routines(api);
  if (sqlite3_libversion_number() < OLDEST_SQLITE) {
    *error = sqlite3_mprintf("knnjoin needs SQLite 3.37 or later, not %s", sqlite3_libversion());
    return SQLITE_ERROR;
  }
  if (knn_kernels_fuse()) {
    *error = sqlite3_mprintf("knnjoin must be compiled without -ffp-contract=fast");
    return SQLITE_ERROR;
  }
  knn_connection *connection = knn_connection_new(db);
  if (!connection) return SQLITE_NOMEM;
  int code = knn_functions_register(connection);
  if (code == SQLITE_OK) code = knn_table_register(connection, &knn_join_function);
  if (code == SQLITE_OK) code = knn_table_register(connection, &knn_clusters_function);
  if (code == SQLITE_OK) code = knn_table_register(connection, &knn_partitions_function);
  if (code == SQLITE_OK) code = knn_table_register(connection, &knn_read_function);
  if (code == SQLITE_OK) code = knn_id_order_register(db);
  if (code == SQLITE_OK) code = knn_table_register(connection, &knn_search_function);
  if (code == SQLITE_OK) code = knn_table_register(connection, &knn_npsim_function);
  if (code == SQLITE_OK) code = knn_graph_register(connection);
  knn_connection_release(connection);
  return code;
}
