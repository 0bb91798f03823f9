#include "base/memory.h"

#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_CHUNK = 1024, LARGEST_CHUNK = 64 * 1024 };

struct ArenaChunk {
    struct ArenaChunk *previous;
    size_t used, capacity;
    char bytes[];
};

// The innermost memory_attempt of this thread.
static _Thread_local jmp_buf *attempt;

void memory_exhausted(void) {
    if (attempt)
        longjmp(*attempt, 1);
    fputs("op_compiler: error: out of memory\n", stderr);
    _exit(1);
}

bool memory_attempt(FallibleTask *task, void *context, Error *error) {
    jmp_buf here, *outer = attempt;
    if (setjmp(here) != 0) {
        attempt = outer;
        return error_set(error, ERROR_MACHINE, "out of memory");
    }

    attempt = &here;
    bool ok = task(context, error);
    attempt = outer;
    return ok;
}

static size_t total_size(size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > PTRDIFF_MAX)
        memory_exhausted();
    return total ? total : 1;
}

void *memory_allocate(size_t count, size_t size) {
    void *block = calloc(1, total_size(count, size));
    if (!block)
        memory_exhausted();
    return block;
}

void *memory_resize(void *block, size_t count, size_t size) {
    block = realloc(block, total_size(count, size));
    if (!block)
        memory_exhausted();
    return block;
}

char *string_copy(const char *string) {
    size_t size = strlen(string) + 1;
    return memcpy(memory_resize(NULL, size, 1), string, size);
}

void *array_reserve(void *items, size_t count, size_t *capacity, size_t size) {
    if (items && count < *capacity)
        return items;
    size_t grown = count ? 2 * count : 4;
    items = memory_resize(items, grown, size);
    *capacity = grown;
    return items;
}

void array_sort(void *items, size_t count, size_t size,
                int (*compare)(const void *, const void *)) {
    if (count > 1)
        qsort(items, count, size, compare);
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    size_t total = (total_size(count, size) + 7) & ~(size_t)7;
    struct ArenaChunk *chunk = arena->chunk;
    if (!chunk || chunk->capacity - chunk->used < total) {
        size_t grown =
            chunk ? MIN(chunk->capacity + chunk->capacity / 4, LARGEST_CHUNK) : FIRST_CHUNK;
        size_t capacity = MAX(total, grown);
        chunk = memory_allocate(1, sizeof *chunk + capacity);
        chunk->previous = arena->chunk;
        chunk->capacity = capacity;
        arena->chunk = chunk;
    }
    chunk->used += total;
    return chunk->bytes + chunk->used - total;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size) {
    void *copy = arena_allocate(arena, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(Arena *arena, const char *string) {
    return arena_copy(arena, string, strlen(string) + 1);
}

void arena_free(Arena *arena) {
    while (arena->chunk) {
        struct ArenaChunk *previous = arena->chunk->previous;
        free(arena->chunk);
        arena->chunk = previous;
    }
}
