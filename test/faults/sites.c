#include "sites.h"

#include <execinfo.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SLOTS ((size_t)1 << 24)
#define MOST_CHANCES ((size_t)1 << 22)

// The bounds of this program's code, from the linker.
extern const char __executable_start[], etext[]; // NOLINT(*-reserved-identifier,cert-dcl*)

// A site is known by its slot alone. Two rarely share one, and that only spares a few runs.
static _Atomic uint32_t visits[SLOTS];
static struct { uint32_t slot, visit; } chances[MOST_CHANCES];
static _Atomic size_t chance_count;

static size_t offset_of(const void *frame) {
  const char *address = frame;
  return address > __executable_start && address < etext ? address - __executable_start : 0;
}

void site_capture(site *here) {
  here->count = backtrace(here->frames, SITE_FRAMES);
}

void site_print(const site *there) {
  char command[80 + 20 * SITE_FRAMES];
  int length = sprintf(command, "env -u LD_PRELOAD addr2line -pfis -e /proc/%d/exe 0", getpid());
  for (int i = 0; i < there->count; i++)
    if (offset_of(there->frames[i]))
      length += sprintf(command + length, " %zx", offset_of(there->frames[i]) - 1);
  fflush(stdout);
  if (system(command) != 0) puts(command); // NOLINT(cert-env33-c)
}

void sites_visit(void) {
  site here;
  site_capture(&here);
  uint64_t hash = 0;
  for (int i = 0; i < here.count; i++)
    if (offset_of(here.frames[i]))
      hash = ((hash ^ hash >> 29) + offset_of(here.frames[i])) * 0x9e3779b97f4a7c15U;
  size_t chance = chance_count++;
  if (chance >= MOST_CHANCES) abort();
  chances[chance].slot = (hash >> 32) % SLOTS;
  chances[chance].visit = ++visits[chances[chance].slot];
}

size_t sites_chances(void) {
  return chance_count;
}

bool sites_is_sample(size_t chance) {
  uint32_t visit = chances[chance].visit;
  bool power_of_four = __builtin_popcount(visit) == 1 && visit % 3 == 1;
  return power_of_four || visit == visits[chances[chance].slot];
}

bool sites_is_new(size_t chance, const char *path) {
  if (chances[chance].visit != 1) return false;
  int file = open(path, O_RDWR | O_CREAT, 0600);
  char known = 0;
  off_t offset = chances[chance].slot;
  if (pread(file, &known, 1, offset) < 0 || pwrite(file, "x", 1, offset) != 1) abort();
  close(file);
  return !known;
}
