// Memory for a graph's buffers, aligned for any of them. A large block asks for huge pages, and
// goes back to the system when it is freed.
#pragma once

#include "base/error.h"

#include <stddef.h>

// Empty when zeroed.
typedef struct {
    char *start;
    size_t size;
    void *mapping; // that holds it, or NULL if it is from the heap
} Block;

// Its contents are undefined. `purpose` is for the message.
bool block_allocate(Block *block, size_t size, const char *purpose, Error *error);
void block_free(Block *block);
