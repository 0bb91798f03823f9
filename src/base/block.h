// Aligned memory for tensors. A large block asks for huge pages, and goes back to the system when
// it is freed.
#pragma once

#include "base/error.h"

#include <stddef.h>

enum { BLOCK_ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };

// Empty when zeroed.
typedef struct {
    char *start;
    size_t size;
    void *mapping; // that holds it, or NULL if it is from the heap
} Block;

// Its contents are undefined. `purpose` is for the message.
bool block_allocate(Block *block, size_t size, const char *purpose, Error *error);
// Starts it on a huge page, whatever its size. A failure leaves the block as it was.
bool block_map(Block *block, size_t size);
void block_free(Block *block);
