/* The vector types of the kernel file that includes this, after it has defined:
 *
 *   KERNEL_BYTES      the width of a vector register
 *   KERNEL_REGISTERS  how many of them there are
 *   KERNEL_TARGET     the attribute that lets a function use them
 *
 * It has no include guard, since a single-file build includes it once for each kernel. */
#include "kernel/kernel.h"

typedef float floats __attribute__((vector_size(KERNEL_BYTES)));
typedef double doubles __attribute__((vector_size(KERNEL_BYTES)));
typedef int32_t ints __attribute__((vector_size(KERNEL_BYTES)));
typedef uint64_t words __attribute__((vector_size(KERNEL_BYTES)));

/* For loads and stores at any address. */
typedef floats loose_floats __attribute__((aligned(1), may_alias));
typedef doubles loose_doubles __attribute__((aligned(1), may_alias));
typedef ints loose_ints __attribute__((aligned(1), may_alias));
typedef words loose_words __attribute__((aligned(1), may_alias));
typedef int32_t loose_int __attribute__((aligned(1), may_alias));
typedef uint64_t loose_word __attribute__((aligned(1), may_alias));

#define FLOAT_LANES ((size_t)KERNEL_BYTES / 4)
#define DOUBLE_LANES ((size_t)KERNEL_BYTES / 8)
#define KERNEL_INLINE KNN_INLINE KERNEL_TARGET
#define UNROLLED _Pragma("GCC unroll 16")

KERNEL_INLINE floats splat(float value) {
  return value - (floats){0};
}
