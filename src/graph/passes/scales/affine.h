// Calls that scale and shift a tensor, in float.
#pragma once

#include "graph/edit.h"

// y = x * scale + shift. All four have one shape; a factor that is absent has NO_BUFFER.
typedef struct {
    Place x, y, scale, shift;
} Affine;

// Sees a Mul or an Add as acting on its input 0 or 1.
bool affine_of_binary(const Node *node, int input, Affine *affine);
// The call for one that has both factors.
Node affine_make_node(Graph *graph, const Affine *affine, const char *name);
// The call that turns the parameters of a BNInfer into these two vectors.
Node affine_make_factors(Graph *graph, const Node *norm, const Place *scale, const Place *shift);

// A vector as a tensor of this shape, in which it runs along `axis`.
Place factor_spread(Place vector, const View *shape, int axis);
// The converse. False if the tensor varies along another axis.
bool factor_narrow(Place *place, int axis);
