/* SQLite, as an extension sees it. */
#ifndef KNN_SQLITE_API_H
#define KNN_SQLITE_API_H

#include <sqlite3ext.h>

SQLITE_EXTENSION_INIT3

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
