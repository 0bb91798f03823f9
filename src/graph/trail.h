// Passes change where a value is written: into a concatenation, say, or channels-last. They leave a
// trail of those moves, by which a caller can tell which of its values a launched call holds.
//
//     {"moves": [{"from": PLACE, "to": PLACE, "voided": BUFFER}, ...],
//      "calls": [{"name": "a+b", "reads": [BUFFER, ...], "outputs": [OUTPUT, ...]}, ...]}
//     OUTPUT: {"index": 0, "place": PLACE, "overwritten_by": [[CALL, INDEX], ...]}
//
// A PLACE has `buffer`, `width` in bytes, and `offset`, `shape` and `stride` in elements. Calls are
// those of a launch, from 0, and an output has the index that it has in a tensor dump.
#pragma once

#include "graph/edit.h"

// What was to be written at `from` is now written at `to`, which has the same shape, instead or as
// well. `voided` is a buffer that no longer holds what it did, or NO_BUFFER.
void trail_add(Graph *graph, const Place *from, const Place *to, int voided);
// For a graph that is optimised.
void trail_describe(const Graph *graph, Text *text);
