#include "base/block.h"

#include "base/memory.h"

#include <stdint.h>
#include <sys/mman.h>

// One huge page more than it needs, so that it can start on one.
bool block_map(Block *block, size_t size) {
    if (size > PTRDIFF_MAX - HUGE_PAGE)
        return false;
    void *mapping =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return false;

    *block = (Block){(char *)mapping + -(uintptr_t)mapping % HUGE_PAGE, size, mapping};
    madvise(block->start, size, MADV_HUGEPAGE); // only a wish, which a system may refuse
    return true;
}

static bool take_from_heap(Block *block, size_t size) {
    void *start;
    if (posix_memalign(&start, BLOCK_ALIGNMENT, MAX(size, 1)) != 0)
        return false;
    *block = (Block){start, size};
    return true;
}

bool block_allocate(Block *block, size_t size, const char *purpose, Error *error) {
    if (size >= HUGE_PAGE ? block_map(block, size) : take_from_heap(block, size))
        return true;
    return error_set(error, ERROR_MACHINE, "out of memory for %zu bytes of %s", size, purpose);
}

void block_free(Block *block) {
    if (block->mapping)
        munmap(block->mapping, block->size + HUGE_PAGE);
    else
        free(block->start);
    *block = (Block){0};
}
