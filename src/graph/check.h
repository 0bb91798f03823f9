// Finds a graph that contradicts itself. Every pass relies on what this establishes.
#pragma once

#include "graph/graph.h"
#include "ops/target.h"

bool graph_check(const Graph *graph, const Target *target, Error *error);
