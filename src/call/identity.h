// When two calls are the same, in three senses, as digests.
#pragma once

#include "base/hash.h"
#include "call/call.h"

typedef enum {
    // What a kernel computes on. Calls that differ here need different kernels even if they share
    // a key, since a key lacks origin shapes, `extra_params` and any boundary between its numbers.
    SAME_OPERANDS,
    // The call's identity: also its modes, its platform, whatever else shapes its key, and
    // the names by which a compiler finds its attributes.
    SAME_CALL,
    // Also the names of tensors, and spellings: all that a compiler is given.
    SAME_TEXT,
} Sameness;

Digest call_digest(const Call *call, Sameness sameness);
// Whether they have the same operands, and no attribute has one name here and another there.
bool calls_share_kernel(const Call *a, const Call *b);
