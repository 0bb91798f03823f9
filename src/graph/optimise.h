// Preparing a graph: the passes, and the switches that turn them off.
#pragma once

#include "graph/graph.h"
#include "ops/target.h"

enum { SWITCHES_LARGEST_FILE = 1 << 20 };

// All passes are on when it is zeroed.
typedef struct {
    uint64_t off; // a bit for each row of the table of passes
} Switches;

// Checks the graph, rewrites it and plans its memory. Call it once. A graph that contradicts itself
// is refused, naming the call, and is left as it was. `switches` may be NULL.
//
// Afterwards the first `constant_count` nodes are to be run once, in order, and the rest at each
// launch. A temporary, derived or interim buffer lies at its `offset` in the block for its kind.
bool graph_optimise(Graph *graph, const Target *target, const Switches *switches, Error *error);

// Reads CANN's fusion_switch.json: {"Switch": {"GraphFusion": {"ALL": "off"}, "UBFusion": {...}}}.
// A pass's name outranks ALL. Such files name CANN's own passes too, so an unknown name is no
// error: it adds a sentence to `warnings`, which the caller shows.
bool switches_parse(const char *bytes, size_t size, Switches *switches, Strings *warnings,
                    Error *error);
bool switches_load(const char *path, Switches *switches, Strings *warnings, Error *error);
// Here an unknown name is an error.
bool switches_turn_off(Switches *switches, const char *name, Error *error);
