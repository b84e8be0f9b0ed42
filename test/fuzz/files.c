// The bytes are a vector file. The first one picks its suffix and the type to read it as.
#include <stdio.h>
#include <string.h>

#include "target.h"

static const char *const paths[] = {"f.npy", "f.fvecs", "f.bvecs", "f.ivecs", "f.fbin"};
static const char *const types[] = {"f32", "f64", "f16", "bf16", "i8", "u8", "bit"};
#define PATHS (sizeof paths / sizeof *paths)
#define TYPES (sizeof types / sizeof *types)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static sqlite3 *db;
  if (!db) db = open_database("");
  if (!size) return 0;
  const char *path = paths[data[0] % PATHS];
  FILE *file = fopen(path, "wb");
  require(file && fwrite(data + 1, 1, size - 1, file) == size - 1 && !fclose(file), path);
  char sql[64];
  snprintf(sql, sizeof sql, "SELECT * FROM knn_read(?, 'type=%s')", types[data[0] / PATHS % TYPES]);
  attempt(db, sql, path, strlen(path));
  remove(path);
  return 0;
}
