#include "base/system.h"

#include <math.h>

#ifdef _WIN32
#include <windows.h>

double knn_now(void) {
  LARGE_INTEGER ticks;
  LARGE_INTEGER frequency;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&frequency);
  return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

int knn_usable_cpus(void) {
  DWORD_PTR process = 0;
  DWORD_PTR machine = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &process, &machine);
  return process ? __builtin_popcountll(process) : (int)GetActiveProcessorCount(0);
}

uint64_t knn_usable_memory(void) {
  MEMORYSTATUSEX status = {.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return status.ullTotalPhys < status.ullTotalVirtual ? status.ullTotalPhys
                                                      : status.ullTotalVirtual;
}

#else
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define PATH_SIZE 1024

double knn_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* A file's number, over its second number if it has one. "max" and -1 mean no limit. */
static double read_limit(const char *folder, const char *name) {
  char text[2 * PATH_SIZE];
  snprintf(text, sizeof text, "%s/%s", folder, name);
  FILE *file = fopen(text, "re");
  if (!file) return INFINITY;
  if (!fgets(text, sizeof text, file)) text[0] = 0;
  fclose(file);
  char *rest;
  double limit = (double)strtoll(text, &rest, 10);
  double period = (double)strtoll(rest, NULL, 10);
  return limit > 0 ? limit / fmax(period, 1) : INFINITY;
}

static double cpu_limit(const char *folder) {
  double quota = read_limit(folder, "cpu.cfs_quota_us");
  if (isfinite(quota)) return quota / read_limit(folder, "cpu.cfs_period_us");
  return read_limit(folder, "cpu.max");
}

static double memory_limit(const char *folder) {
  return fmin(read_limit(folder, "memory.max"), read_limit(folder, "memory.limit_in_bytes"));
}

/* The tightest limit on this process's control groups and their ancestors, in either version. */
static double control_group_limit(const char *controller, double (*limit_in)(const char *folder)) {
  static const char root[] = "/sys/fs/cgroup";
  FILE *groups = fopen("/proc/self/cgroup", "re");
  if (!groups) return INFINITY;
  double limit = INFINITY;
  char line[PATH_SIZE];
  while (fgets(line, sizeof line, groups)) { /* number:controllers:path */
    char *controllers = strchr(line, ':');
    char *path = controllers ? strchr(++controllers, ':') : NULL;
    if (!path) continue;
    *path++ = 0;
    if (*controllers && !strstr(controllers, controller)) continue;
    char folder[PATH_SIZE];
    snprintf(folder, sizeof folder, "%s%s%s%.*s", root, *controllers ? "/" : "", controllers,
             (int)strcspn(path, "\n"), path);
    for (; strlen(folder) >= strlen(root); *strrchr(folder, '/') = 0)
      limit = fmin(limit, limit_in(folder));
  }
  fclose(groups);
  return limit;
}

int knn_usable_cpus(void) {
  double cpus = (double)sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cpus = CPU_COUNT(&allowed);
#endif
  return (int)fmax(1, fmin(cpus, ceil(control_group_limit("cpu", cpu_limit))));
}

static double resource_limit(int resource) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return INFINITY;
  return (double)limit.rlim_cur;
}

uint64_t knn_usable_memory(void) {
  double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  bytes = fmin(bytes, fmin(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA)));
  return (uint64_t)fmin(fmin(bytes, (double)SIZE_MAX), control_group_limit("memory", memory_limit));
}
#endif
