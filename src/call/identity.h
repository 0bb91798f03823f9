// When two calls are the same, in three senses, as digests.
#pragma once

#include "base/hash.h"
#include "call/call.h"

typedef enum {
    // What a kernel computes on. Calls that differ here need different kernels even if they share
    // a key, since a key lacks origin shapes, `extra_params` and any boundary between its numbers.
    SAME_OPERANDS,
    // The call's identity: also its modes, its platform and whatever else shapes its key.
    SAME_CALL,
    // Also names and spellings: all that a compiler is given.
    SAME_TEXT,
} Sameness;

Digest call_digest(const Call *call, Sameness sameness);
