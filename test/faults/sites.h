// Chooses which of a run's chances to fail are worth a run of their own. A *site* is a stack of
// calls within the extension; SQLite's own frames do not count.
#ifndef FAULTS_SITES_H
#define FAULTS_SITES_H

#include <stdbool.h>
#include <stddef.h>

#define SITE_FRAMES 64

typedef struct site {
  void *frames[SITE_FRAMES];
  int count;
} site;

void site_capture(site *here);

// Prints its functions and lines.
void site_print(const site *there);

// Notes that the next chance is here. Safe on any thread.
void sites_visit(void);

size_t sites_chances(void);

// Whether a chance, counted from 0, is its site's 1st, 4th, 16th... or last.
bool sites_is_sample(size_t chance);

// Whether it is the first at a site that no earlier process noted in the file `path`.
bool sites_is_new(size_t chance, const char *path);

#endif
