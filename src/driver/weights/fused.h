// The dumped calls that a profile's super kernels are made of.
#pragma once

#include "driver/scan.h"
#include "formats/profile/members.h"

// Adds to `shares`, which has an element for each call of the scan, each member's part of the super
// kernel's time. That is a guess from the sizes of their tensors; members with no dump keep theirs.
void fused_share(const Signature *super, const Candidate *candidates, size_t count, double *shares);
// The calls of the scan, as a profile would print them.
Candidate *fused_candidates(const Scan *scan, Arena *arena);
