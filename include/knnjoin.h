/* knnjoin: exact k-nearest-neighbour joins for SQLite.
 *
 * A program that links knnjoin statically registers it for every new connection with
 *
 *   sqlite3_auto_extension((void (*)(void))sqlite3_knnjoin_init);
 */
#ifndef KNNJOIN_H
#define KNNJOIN_H

#define KNNJOIN_VERSION "0.1.0"

#ifndef KNNJOIN_API
#define KNNJOIN_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

struct sqlite3;
struct sqlite3_api_routines;

/* Registers knnjoin's tables and functions on `db`. Returns a SQLite result code; on failure
 * `*error` may hold a message, which the caller frees with sqlite3_free(). */
KNNJOIN_API int sqlite3_knnjoin_init(struct sqlite3 *db, char **error,
                                     const struct sqlite3_api_routines *api);

#ifdef __cplusplus
}
#endif

#endif
