// Where a node's tensors lie.
#pragma once

#include "graph/access.h"
#include "ops/view.h"

// Some of a buffer. That is NO_BUFFER for an absent tensor, and also for one that has only values,
// which a place does not carry.
typedef struct {
    int buffer;
    View view;
} Place;

// By its place in `args`.
Place node_place(const Node *node, int argument);
// The first tensor of a slot, which may be absent.
Place node_input(const Node *node, size_t slot);
// The first of its results.
Place node_output(const Node *node);
// Whether each tensor is absent or has a buffer. Only then can a call be rebuilt from its places.
bool node_has_all_places(const Node *node);
// Whether both have one shape and dtype, and the same element at each index.
bool places_equal(const Place *a, const Place *b);
