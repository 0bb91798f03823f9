// The buffers whose addresses a launch is given. Passes reorder and fuse calls on the promise that
// they overlap only as their kinds allow, so a launch that breaks it is refused.
#pragma once

#include "graph/graph.h"

typedef struct {
    const Buffer *buffer;
    size_t place;    // in the launch's list
    uintptr_t start; // at the latest launch
} External;

// Empty when zeroed.
typedef struct {
    ARRAY(External) by_address;
    bool accepted; // the addresses of the latest launch
} Externals;

// Returns its place. The buffer is borrowed.
size_t externals_add(Externals *externals, const Buffer *buffer);
// Whether these are the addresses that were last accepted.
bool externals_unchanged(const Externals *externals, void *const addresses[]);
// Refuses a NULL, and a forbidden overlap. Allocates nothing.
bool externals_accept(Externals *externals, void *const addresses[], Error *error);
void externals_free(Externals *externals);
