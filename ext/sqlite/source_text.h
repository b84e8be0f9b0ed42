/* What the text of a source says, before the database is asked. */
#ifndef KNN_SQLITE_SOURCE_TEXT_H
#define KNN_SQLITE_SOURCE_TEXT_H

#include <stdbool.h>

#define KNN_MAX_NAME_PARTS 3

/* Splits `[schema.]table[.column]` into unquoted parts, which it writes to `room`, as long as
 * `text` with its zero. Returns how many there are, or 0 if `text` is not such a name. */
int knn_name_split(const char *text, char *room, const char *parts[KNN_MAX_NAME_PARTS]);

/* Whether it starts as a query does. Nothing else may be prepared: that alone runs a PRAGMA. */
bool knn_starts_query(const char *text);

/* Whether only semicolons, space and comments are left. */
bool knn_ends_query(const char *text);

#endif
