// The entry point, a digest of rows, and timed interrupts.
#include "kit.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
SQLITE_EXTENSION_INIT1

void *kit_allocate(size_t count, size_t size) {
  void *memory = calloc(count + 1, size);
  if (!memory) abort();
  return memory;
}

int kit_choose(sqlite3_context *call, sqlite3_value *name, const char *const *names) {
  const char *text = (const char *)sqlite3_value_text(name);
  for (int i = 0; text && names[i]; i++)
    if (strcmp(text, names[i]) == 0) return i;
  char *message = sqlite3_mprintf("the test kit does not know %Q", text);
  sqlite3_result_error(call, message, -1);
  sqlite3_free(message);
  return -1;
}

// kit_digest(number, ...): an aggregate that depends on every bit, and on the order of the rows.
static void digest_step(sqlite3_context *call, int argc, sqlite3_value **argv) {
  uint64_t *digest = sqlite3_aggregate_context(call, sizeof *digest);
  for (int i = 0; digest && i < argc; i++) {
    uint64_t bits;
    memcpy(&bits, &(double){sqlite3_value_double(argv[i])}, sizeof bits);
    *digest = (*digest + bits + 1) * 0x9e3779b97f4a7c15U;
    *digest ^= *digest >> 32;
  }
}

static void digest_final(sqlite3_context *call) {
  const sqlite3_int64 *digest = sqlite3_aggregate_context(call, 0);
  sqlite3_result_int64(call, digest ? *digest : 0);
}

// Times are in CPU milliseconds, so that a busy machine changes nothing.
static struct {
  double deadline;  // on the process's clock
  double last_poll; // on this thread's
  double longest_gap;
} watch;

static double cpu_ms(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int on_poll(void *db) {
  double now = cpu_ms(CLOCK_THREAD_CPUTIME_ID);
  watch.longest_gap = fmax(watch.longest_gap, now - watch.last_poll);
  bool new_millisecond = floor(now) > watch.last_poll;
  watch.last_poll = now;
  if (db && new_millisecond && cpu_ms(CLOCK_PROCESS_CPUTIME_ID) > watch.deadline)
    sqlite3_interrupt(db);
  return 0;
}

// kit_interrupt_after(ms): calls sqlite3_interrupt once the process has worked for so long.
static void interrupt_after(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc;
  sqlite3 *db = sqlite3_context_db_handle(call);
  watch.deadline = cpu_ms(CLOCK_PROCESS_CPUTIME_ID) + sqlite3_value_double(argv[0]);
  watch.last_poll = cpu_ms(CLOCK_THREAD_CPUTIME_ID);
  watch.longest_gap = 0;
  sqlite3_progress_handler(db, 1, on_poll, db);
}

// kit_longest_gap(): the most that this thread has since worked without looking for an interrupt.
static void longest_gap(sqlite3_context *call, int argc, sqlite3_value **argv) {
  (void)argc, (void)argv;
  on_poll(NULL);
  sqlite3_result_double(call, watch.longest_gap);
}

int sqlite3_kit_init(sqlite3 *db, char **error, const sqlite3_api_routines *api);
int sqlite3_kit_init(sqlite3 *db, char **error, const sqlite3_api_routines *api) {
  static const struct {
    const char *name;
    int arguments;
    void (*run)(sqlite3_context *, int, sqlite3_value **);
  } functions[] = {
      {"kit_pack", 2, kit_pack},
      {"kit_vector", 5, kit_vector},
      {"kit_check", 10, kit_check},
      {"kit_brute_force", 9, kit_brute_force},
      {"kit_interrupt_after", 1, interrupt_after},
      {"kit_longest_gap", 0, longest_gap},
  };
  (void)error;
  SQLITE_EXTENSION_INIT2(api)
  int rc = sqlite3_create_function(db, "kit_digest", -1, SQLITE_UTF8, NULL, NULL, digest_step,
                                   digest_final);
  for (size_t i = 0; rc == SQLITE_OK && i < sizeof functions / sizeof *functions; i++)
    rc = sqlite3_create_function(db, functions[i].name, functions[i].arguments, SQLITE_UTF8, NULL,
                                 functions[i].run, NULL, NULL);
  return rc;
}
