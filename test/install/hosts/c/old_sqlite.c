/* Debian's Tcl binding links to these, which an older SQLite lacks and no test calls. */
#include <stdlib.h>

#define ABSENT(name)                                                                               \
  void name(void);                                                                                 \
  void name(void) {                                                                                \
    abort();                                                                                       \
  }

ABSENT(sqlite3_error_offset)
ABSENT(sqlite3_preupdate_count)
ABSENT(sqlite3_preupdate_depth)
ABSENT(sqlite3_preupdate_hook)
ABSENT(sqlite3_preupdate_new)
ABSENT(sqlite3_preupdate_old)
