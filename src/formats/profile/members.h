// Finds the calls that a super kernel is made of. Its row names the first and the last, and lists
// the inputs of all its members, then their outputs, with nothing between one member and the next.
// So known calls are aligned with both lists, such that they explain the most tensors.
#pragma once

#include "formats/profile/profile.h"

// A call that may be a member.
typedef struct {
    const char *type;
    ProfileTensors inputs, outputs;
} Candidate;

// Candidates with the same tensors cannot be told apart, and each gets a part of the call.
typedef struct {
    size_t candidate;
    double calls; // in one launch of the super kernel
} Member;

typedef struct {
    ARRAY(Member) found; // each candidate at most once
    bool is_complete;    // they explain every tensor
} Members;

// Free `found.items`.
Members members_find(const Signature *super, const Candidate *candidates, size_t count);
// Whether the tensors could be those of several calls, of which the last repeats the first.
bool members_may_repeat(const Signature *super);
