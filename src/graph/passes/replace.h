// For the passes that replace one call by one or more others.
#pragma once

#include "graph/edit.h"
#include "ops/target.h"

// Appends the calls that replace a node, or none to leave it.
typedef void Replacer(Graph *graph, const Node *node, const Target *target, Nodes *nodes);
// A node stays if it is constant, or if any of the calls for it does not lower.
void replace_each(Graph *graph, const Target *target, Replacer *replacer);
