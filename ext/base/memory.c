#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* On Linux large blocks are mapped: huge pages make filling them several times cheaper, and they
 * grow without a copy. A sanitizer must see every block, so there they all come from malloc. */
#if defined(__linux__) && !defined(KNN_PLAIN_MALLOC)
#include <sys/mman.h>
#define MAPS_LARGE_BLOCKS
#endif

#define ALIGNMENT ((size_t)64)

/* Under a budget this small, what huge pages round up and what malloc keeps back would count. So
 * blocks are mapped from a smaller size, and to that grain. */
#define TIGHT_BUDGET ((uint64_t)256 << 20)
#define TIGHT_GRAIN ((size_t)64 << 10)

/* Stands just before the bytes that the caller sees. */
typedef struct block_header {
  void *start;
  size_t size;
  size_t mapped; /* the length of the mapping, or 0 for a block from malloc */
} block_header;

static block_header *header_of(void *block) {
  return (block_header *)block - 1;
}

static void *place_block(void *start, size_t size, size_t mapped) {
  if (!start) return NULL;
  uintptr_t address = (uintptr_t)start;
  char *block = (char *)start + (knn_round_up(address + sizeof(block_header), ALIGNMENT) - address);
  *header_of(block) = (block_header){start, size, mapped};
  return block;
}

#ifdef MAPS_LARGE_BLOCKS
static void *map_block(const block_header *old, size_t size, size_t grain) {
  size_t length = knn_round_up(size + ALIGNMENT, grain);
  void *start = old ? mremap(old->start, old->mapped, length, MREMAP_MAYMOVE)
                    : mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (start == MAP_FAILED) return NULL;
  if (!old) madvise(start, length, MADV_HUGEPAGE);
  return place_block(start, size, length);
}
#endif

static void *new_block(size_t size, size_t grain) {
#ifdef MAPS_LARGE_BLOCKS
  if (size >= grain) return map_block(NULL, size, grain);
#else
  (void)grain;
#endif
  return place_block(calloc(1, size + sizeof(block_header) + ALIGNMENT), size, 0);
}

static void *resized_block(void *block, size_t size, size_t grain) {
  if (!block) return new_block(size, grain);
#ifdef MAPS_LARGE_BLOCKS
  if (header_of(block)->mapped) return map_block(header_of(block), size, grain);
#endif
  void *moved = new_block(size, grain);
  if (!moved) return NULL;
  memcpy(moved, block, knn_min(size, header_of(block)->size));
  knn_free(block);
  return moved;
}

void *knn_resize(knn_context *ctx, void *block, size_t count, size_t size) {
  size_t bytes;
  bool possible = !__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2;
  size_t grain = ctx->memory < TIGHT_BUDGET ? TIGHT_GRAIN : KNN_HUGE_PAGE;
  void *resized = possible ? resized_block(block, bytes, grain) : NULL;
  if (!resized) knn_fail(ctx, KNN_NO_MEMORY, "out of memory");
  return resized;
}

void *knn_alloc(knn_context *ctx, size_t count, size_t size) {
  return knn_resize(ctx, NULL, count, size);
}

bool knn_reserve(knn_context *ctx, void *address, size_t *capacity, size_t count, size_t size) {
  void *array;
  memcpy(&array, address, sizeof array);
  if (array && count <= *capacity) return true;
  count = knn_max(count, *capacity + *capacity / 2);
  array = knn_resize(ctx, array, count, size);
  if (!array) return false;
  memcpy(address, &array, sizeof array);
  *capacity = count;
  return true;
}

void knn_discard(void *block, size_t size) {
#ifdef MAPS_LARGE_BLOCKS
  /* Whole huge pages only, and not the first, which has the header. */
  if (header_of(block)->mapped && size >= 2 * KNN_HUGE_PAGE)
    madvise((char *)header_of(block)->start + KNN_HUGE_PAGE,
            size / KNN_HUGE_PAGE * KNN_HUGE_PAGE - KNN_HUGE_PAGE, MADV_DONTNEED);
#else
  (void)block;
  (void)size;
#endif
}

void knn_free(void *block) {
  if (!block) return;
  block_header header = *header_of(block);
#ifdef MAPS_LARGE_BLOCKS
  if (header.mapped) {
    munmap(header.start, header.mapped);
    return;
  }
#endif
  free(header.start);
}
