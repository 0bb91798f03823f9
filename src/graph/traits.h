// What the passes know about operators.
#pragma once

#include "graph/access.h"
#include "graph/edit.h"

bool node_is_elementwise(const Node *node);
bool node_is_product(const Node *node);
// One that reduces any set of axes to a value: a sum, a mean, an extreme or a norm.
bool node_is_reduction(const Node *node);
// Whether its output is a view of one input, or a concatenation.
bool node_only_moves(const Node *node);
// One whose x and y are [N,C,H,W], and whose filter, unless it is packed, is [O,I,KH,KW].
bool node_is_convolution(const Node *node);
// Whether it is as fast in any layout that its inputs and outputs share.
bool node_keeps_layout(const Node *node);

// Where a call likes the channels of one of its tensors, which is then [N,C,H,W].
typedef enum {
    CHANNELS_ANYWHERE,
    CHANNELS_ALIKE, // last, if that holds for its other images: pooling and resizing
    CHANNELS_LAST,  // a convolution
} ChannelUse;

ChannelUse node_channel_use(const Node *node, const Access *access);
// For [N,C,H,W]. An image of one channel, or of one pixel, has every layout.
bool view_is_channels_last(const View *view);
// Whether a call would lose the channels-last view that it likes, by getting `new` for `old`.
bool node_loses_channels(const Node *node, const Access *access, const View *old, const View *new);

// Whether the call is right if these two tensors start at the same buffer.
bool node_works_in_place(const Node *node, const Access *input, const Access *output);
// If the node copies one view to another: both, with one shape, which need not be the call's own.
bool node_as_copy(const Node *node, const Target *target, Place *from, Place *to);

// The axis that a ConcatD joins along, from 0.
int node_concat_axis(const Node *node);

// The number of blocks, or 0 if the call does not lower.
uint32_t node_block_count(const Node *node, const Target *target);
// For the getters of ops/attribute.h, on a call that is known to lower. It needs no freeing.
Lowering node_reader(const Node *node, Error *error);
// Adds bytes that are equal only for calls that compute the same from the same arguments.
void node_add_identity(const Node *node, Text *identity);
