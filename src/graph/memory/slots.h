// A second way to lay out temporaries: each lies in the middle of a slot, which it has to itself.
//
// Threads take a call's blocks in order, so of two threads the first writes the lower half of each
// result. In a slot, that half always covers lines that the same thread wrote before, whatever the
// sizes. Anywhere else it may have to take each line from the other core's cache.
#pragma once

#include "base/memory.h"

#include <stdint.h>

typedef struct {
    size_t slot;
    int64_t size; // a multiple of GRAPH_ALIGNMENT
} Tenancy;

// Empty when zeroed.
typedef struct {
    ARRAY(int64_t) ends;  // of each slot: from its own start, and from the block's once laid out
    ARRAY(size_t) vacant; // the one that was given back last comes last
    int64_t live, peak;   // bytes in all tenancies
} Slots;

Tenancy slots_take(Slots *slots, int64_t size);
void slots_give(Slots *slots, Tenancy tenancy);
// Ends the taking, and returns the size of the block.
int64_t slots_lay_out(Slots *slots);
int64_t slots_offset(const Slots *slots, Tenancy tenancy);
void slots_free(Slots *slots);
