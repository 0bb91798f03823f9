// How a graph uses a call, which tells the tuner what the call is worth and how to time it:
//
//     "graph_use": {"launches": 12, "cold_inputs": [1, 2]}
#pragma once

#include "base/json.h"
#include "base/json_writer.h"

enum { GRAPH_USE_MOST_INPUTS = 64 }; // later ones count as warm

// All zeros for a call that is not known to be in a graph.
typedef struct {
    double launches; // in one launch of the graph
    // A bit for each place in `args` that no call of the same launch fills, such as a weight's.
    uint64_t cold_inputs;
} GraphUse;

// Adds more launches. An input stays cold if it is in all of them.
void graph_use_add(GraphUse *use, GraphUse more);
// The same for another copy of one dump, whose launches are not further ones.
void graph_use_merge(GraphUse *use, GraphUse copy);

// The member of a dump. It is only a hint, so one that is malformed counts as absent.
GraphUse graph_use_read(const cJSON *dump);
void graph_use_write(JsonWriter *writer, GraphUse use);
