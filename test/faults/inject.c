#include "inject.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

static fault_kind armed;
static bool (*is_due)(void);
static _Atomic long blocks, ticks;
static int threads, files, disk_code;

static bool fails(fault_kind kind) {
  return kind == armed && is_due();
}

static int interrupts(void *unused) {
  (void)unused;
  return fails(FAULT_INTERRUPT);
}

void inject_arm(sqlite3 *db, fault_kind kind, bool (*due)(void)) {
  armed = kind;
  is_due = due;
  sqlite3_progress_handler(db, kind == FAULT_INTERRUPT, interrupts, NULL);
}

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the linker chooses these names.
#define WRAP(result, name, ...)                                                                    \
  result __real_##name(__VA_ARGS__);                                                               \
  result __wrap_##name(__VA_ARGS__);                                                               \
  result __wrap_##name(__VA_ARGS__)

WRAP(void *, calloc, size_t count, size_t size) {
  if (fails(FAULT_MEMORY)) return NULL;
  blocks++;
  return __real_calloc(count, size);
}

WRAP(void, free, void *block) {
  blocks -= block != NULL;
  __real_free(block);
}

WRAP(void *, mmap, void *at, size_t size, int access, int flags, int file, off_t offset) {
  if (fails(FAULT_MEMORY)) return MAP_FAILED;
  blocks++;
  return __real_mmap(at, size, access, flags, file, offset);
}

WRAP(void *, mremap, void *at, size_t old_size, size_t size, int flags) {
  return fails(FAULT_MEMORY) ? MAP_FAILED : __real_mremap(at, old_size, size, flags);
}

WRAP(int, munmap, void *at, size_t size) {
  blocks--;
  return __real_munmap(at, size);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *),
     void *argument) {
  int error = fails(FAULT_THREAD) ? EAGAIN : __real_pthread_create(thread, how, run, argument);
  threads += !error;
  return error;
}

WRAP(int, pthread_join, pthread_t thread, void **result) {
  threads--;
  return __real_pthread_join(thread, result);
}

// A clock so fast that every poll reaches SQLite, however quick or busy the machine is.
WRAP(double, knn_now, void) {
  return (double)++ticks;
}
// NOLINTEND(*-reserved-identifier,cert-dcl*)

static sqlite3_mem_methods real_memory;

static void *faulty_malloc(int size) {
  return fails(FAULT_SQLITE) ? NULL : real_memory.xMalloc(size);
}

static void *faulty_realloc(void *block, int size) {
  return fails(FAULT_SQLITE) ? NULL : real_memory.xRealloc(block, size);
}

static sqlite3_vfs *real_vfs;
static sqlite3_io_methods real_file, faulty_file;

static int faulty_write(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
  if (fails(FAULT_DISK)) return disk_code = SQLITE_FULL;
  return real_file.xWrite(file, bytes, size, offset);
}

static int faulty_read(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset) {
  if (fails(FAULT_DISK)) return disk_code = SQLITE_IOERR_READ;
  return real_file.xRead(file, bytes, size, offset);
}

static int counted_close(sqlite3_file *file) {
  files--;
  return real_file.xClose(file);
}

static int faulty_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                       int *granted) {
  (void)vfs;
  bool temporary = flags & SQLITE_OPEN_TEMP_JOURNAL;
  if (temporary && fails(FAULT_DISK)) return disk_code = SQLITE_CANTOPEN;
  int code = real_vfs->xOpen(real_vfs, name, file, flags, granted);
  if (code != SQLITE_OK || !temporary) return code;
  faulty_file = real_file = *file->pMethods;
  faulty_file.xWrite = faulty_write;
  faulty_file.xRead = faulty_read;
  faulty_file.xClose = counted_close;
  file->pMethods = &faulty_file;
  files++;
  return SQLITE_OK;
}

void inject_install(void) {
  sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_memory);
  sqlite3_mem_methods memory = real_memory;
  memory.xMalloc = faulty_malloc;
  memory.xRealloc = faulty_realloc;
  sqlite3_config(SQLITE_CONFIG_MALLOC, &memory);
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 1);
  sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0); // its small blocks would never fail

  static sqlite3_vfs vfs;
  real_vfs = sqlite3_vfs_find(NULL);
  vfs = *real_vfs;
  vfs.zName = "faulty";
  vfs.xOpen = faulty_open;
  sqlite3_vfs_register(&vfs, 1);
}

int inject_disk_code(void) {
  return disk_code;
}

int inject_running_threads(void) {
  return threads;
}

const char *inject_leak(void) {
  if (blocks) return "the engine's memory";
  if (files) return "a temporary file";
  return sqlite3_memory_used() ? "SQLite's memory" : NULL;
}
