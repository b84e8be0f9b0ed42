// SQL functions for the tests alone. They share no code with ext/, so that they can check it.
#ifndef KIT_H
#define KIT_H

#include <sqlite3ext.h>
#include <stddef.h>
SQLITE_EXTENSION_INIT3

typedef enum { KIT_F32, KIT_F64, KIT_F16, KIT_BF16, KIT_I8, KIT_U8, KIT_BIT, KIT_TYPES } kit_type;

// The index of a text value in a NULL-terminated list, or -1 with an error set on the call.
int kit_choose(sqlite3_context *call, sqlite3_value *name, const char *const *names);

// elements.c
extern const char *const kit_type_names[];
size_t kit_dimensions(kit_type type, size_t bytes);
void kit_decode(kit_type type, const unsigned char *blob, size_t dimensions, double *out);
void kit_result_vector(sqlite3_context *call, kit_type type, const double *values, size_t count);

// Each is an SQL function, described where it is defined.
void kit_pack(sqlite3_context *call, int argc, sqlite3_value **argv);
void kit_vector(sqlite3_context *call, int argc, sqlite3_value **argv);
void kit_check(sqlite3_context *call, int argc, sqlite3_value **argv);
void kit_brute_force(sqlite3_context *call, int argc, sqlite3_value **argv);

// Memory that is zeroed. A test cannot go on without it, so failure ends the process.
void *kit_allocate(size_t count, size_t size);

#endif
