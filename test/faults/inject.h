// Makes the things that the extension relies on fail on demand, and counts what it holds. The
// linker's --wrap and SQLite's own configuration put this in between, so ext/ has no hooks.
#ifndef FAULTS_INJECT_H
#define FAULTS_INJECT_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum fault_kind {
  FAULT_NONE,
  FAULT_MEMORY,    // the engine's allocations
  FAULT_SQLITE,    // SQLite's allocations, for itself or for the extension
  FAULT_THREAD,    // pthread_create
  FAULT_DISK,      // opening, writing or reading a temporary file
  FAULT_INTERRUPT, // the progress handler
  FAULT_KINDS
} fault_kind;

// Call before any other use of SQLite.
void inject_install(void);

// From now on, `due` is asked at each chance for a fault of `kind`, on any thread.
void inject_arm(sqlite3 *db, fault_kind kind, bool (*due)(void));

// What the last failed call on a temporary file returned.
int inject_disk_code(void);

int inject_running_threads(void);

// Names something that is still held, or gives NULL.
const char *inject_leak(void);

#endif
