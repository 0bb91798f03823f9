// Turning a temporary: it is seen as images of `channels` planes, and each image is transposed, so
// that its channels come last. That moves every element, and so changes every view of the buffer.
#pragma once

#include "graph/uses.h"
#include "ops/axes.h"
#include "ops/target.h"

enum { CHANNEL_AXIS = 1 }; // of [N,C,H,W]

typedef struct {
    Dtype dtype;
    int64_t images, channels, plane; // the last in elements
} Turn;

// The turn that puts these axes of a view of the buffer last. False if there is none, or if it
// would change nothing.
bool turn_find(const Buffer *buffer, const View *view, Axes channels, Turn *turn);
// Changes all the views of the buffer, or else none: strides must express each, and its call must
// lower and be no slower.
bool turn_apply(const Uses *uses, const Target *target, int buffer, const Turn *turn);
