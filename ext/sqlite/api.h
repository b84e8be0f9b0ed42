/* SQLite, as an extension sees it. */
#ifndef KNN_SQLITE_API_H
#define KNN_SQLITE_API_H

#include <sqlite3ext.h>

SQLITE_EXTENSION_INIT3

/* The SQLite that comes with Tcl leaves these two out of its table of routines. */
#undef sqlite3_malloc
#undef sqlite3_realloc
#define sqlite3_malloc(size) sqlite3_malloc64((sqlite3_uint64)(size))
#define sqlite3_realloc(block, size) sqlite3_realloc64(block, (sqlite3_uint64)(size))

/* Whether this SQLite can tell where a query's column comes from. Where it cannot, its table of
 * routines holds NULL, and a static build has nothing to link to, which only ELF can put up with.
 */
#if !defined(SQLITE_CORE)
#define KNN_HAS_ORIGINS (sqlite3_column_origin_name != NULL)
#elif defined(SQLITE_ENABLE_COLUMN_METADATA)
#define KNN_HAS_ORIGINS 1
#elif defined(__ELF__)
#pragma weak sqlite3_column_database_name
#pragma weak sqlite3_column_table_name
#pragma weak sqlite3_column_origin_name
#define KNN_HAS_ORIGINS (sqlite3_column_origin_name != NULL)
#endif

#endif
