// Allocation. Inputs are bounded before anything is sized by them, so running out of memory is
// not a fault of the input: these functions never return NULL. They end the program with a message
// and status 1, or else the task that memory_attempt is running.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define SWAP(a, b)                \
    __extension__({               \
        __auto_type first_ = (a); \
        (a) = (b), (b) = first_;  \
    })

// Zeroed, like calloc.
void *memory_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *string_copy(const char *string) __attribute__((returns_nonnull));

// For an allocation that failed elsewhere, as in a library.
_Noreturn void memory_exhausted(void);

typedef bool FallibleTask(void *context, Error *error);

// Runs `task`, and fails if that runs out of memory. The task is then left where it stood: it must
// hold no lock, its temporaries are lost, and what it was changing is fit only to be freed.
bool memory_attempt(FallibleTask *task, void *context, Error *error);

// A growing array, empty when zeroed: `ARRAY(Job) jobs = {0}; ARRAY_PUSH(&jobs, job);`.
// Release it with free(jobs.items).
#define ARRAY(Item)              \
    struct {                     \
        __typeof__(Item) *items; \
        size_t count, capacity;  \
    }
#define ARRAY_PUSH(array, ...)                                                          \
    ((array)->items = array_reserve((array)->items, (array)->count, &(array)->capacity, \
                                    sizeof(__typeof__(*(array)->items))),               \
     (array)->items[(array)->count] = (__VA_ARGS__), (void)(array)->count++)
#define ARRAY_SORT(array, compare) \
    array_sort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)

void *array_reserve(void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));
// qsort, which also takes the NULL of an empty array.
void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

// Many small blocks with one lifetime. Empty when zeroed.
typedef struct {
    struct ArenaChunk *chunk;
} Arena;

// Zeroed, and aligned for any scalar of up to 8 bytes.
void *arena_allocate(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *bytes, size_t size) __attribute__((returns_nonnull));
char *arena_string(Arena *arena, const char *string) __attribute__((returns_nonnull));
void arena_free(Arena *arena);
