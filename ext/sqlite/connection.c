#include "sqlite/connection.h"

knn_connection *knn_connection_new(sqlite3 *db) {
  knn_connection *connection = sqlite3_malloc(sizeof *connection);
  if (connection) *connection = (knn_connection){.db = db, .users = 1};
  return connection;
}

knn_connection *knn_connection_retain(knn_connection *connection) {
  connection->users++;
  return connection;
}

void knn_connection_release(void *connection) {
  if (--((knn_connection *)connection)->users == 0) sqlite3_free(connection);
}
