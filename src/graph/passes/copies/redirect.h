// What the passes that remove copies share: pointing the uses of one side at the other.
//
// No call may get slower for it. So each must keep runs of 16 contiguous elements, unless it is
// small, is itself a copy, or is a product or a reduction, which read either way round.
#pragma once

#include "graph/edit.h"
#include "graph/uses.h"
#include "ops/target.h"

// One side of a copy.
typedef struct {
    Place place;
    Use *use; // the copy's own
} Side;

typedef ARRAY(Use *) UseList;

// False unless the node is a copy.
bool sides_find(const Uses *uses, size_t node, const Target *target, Side *source,
                Side *destination);
// Whether the copy changes nothing.
bool sides_coincide(const Side *source, const Side *destination);
// `use` is of the side's hazard class.
bool side_may_overlap(const Side *side, const Use *use);
// Whether nothing writes to the side after the copy and before the node `end`.
bool side_is_kept_until(const Side *side, size_t end);

// Moves all the uses, which are in order, from one side to the other, or else none. Each call must
// still lower, be no slower, and not overlap itself unsafely. Hazards between calls are the
// caller's to rule out.
bool redirect(Uses *uses, const Target *target, const UseList *list, const Side *from,
              const Side *to);
