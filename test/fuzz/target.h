// What the libFuzzer targets share. Each hands its bytes to the extension through SQL.
#ifndef FUZZ_TARGET_H
#define FUZZ_TARGET_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Aborts, which libFuzzer counts as a finding, unless the condition holds.
void require(bool condition, const char *complaint);

// A database in memory, with the extension, after `sql`.
sqlite3 *open_database(const char *sql);

// Runs one statement with `text` as its parameter, if it has one. Returns its last result code.
int run(sqlite3 *db, const char *sql, const void *text, size_t size);

// The same, but an error must say which of our functions refused. Returns whether there was none.
bool attempt(sqlite3 *db, const char *sql, const void *text, size_t size);

#endif
