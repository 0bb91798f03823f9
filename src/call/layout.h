// Where a tensor's elements lie in a blocked format, worked out from that format's FormatBlocks.
#pragma once

#include "call/call.h"

enum { LAYOUT_MOST_AXES = CALL_HIGHEST_RANK + 6 };

// Element i of an axis lies at i / block * block_stride + i % block * stride.
typedef struct {
    int64_t extent;       // without padding
    int64_t block;        // 1 if the axis is not cut
    int64_t blocks;       // how many hold the extent
    int64_t stride;       // within a block; if the axis is not cut, equal to block_stride
    int64_t block_stride; // from one block to the next
} BlockedAxis;

typedef struct {
    const FormatBlocks *format; // what it was worked out from
    char order[8];              // the letters of the axes after the batch
    int rank;                   // of the logical shape
    int batch_rank;             // its leading axes, which the storage has as they are

    // The logical axes, then with an extent of 1 those that the format names and the tensor lacks.
    BlockedAxis axes[LAYOUT_MOST_AXES];
    int axis_count;
    int columns; // the axis that is cut into the storage's last dim
    int rows;    // the other axis that is cut or, if there is none, one that is not

    // The storage that the logical shape calls for.
    int64_t shape[LAYOUT_MOST_AXES];
    int shape_rank;
} BlockedLayout;

typedef struct {
    Format format;     // one that has blocks
    Integers stored;   // the storage's shape, which gives the sizes that the format leaves open
    Integers logical;  // the origin shape
    const char *order; // of an image's logical axes, such as "NHWC" or "C"
    bool any_height;   // the storage gives the blocks' height too
} BlockedShapes;

// Gives the strides of dense storage. Fails if the shapes have too few or too many dims, or an
// absurd one. It is for the caller to compare blocked_layout_shape with the stored shape.
bool blocked_layout_find(BlockedShapes shapes, BlockedLayout *layout);
Integers blocked_layout_shape(const BlockedLayout *layout);
// For storage that is not dense: `strides` has one for each dim of blocked_layout_shape.
void blocked_layout_set_strides(BlockedLayout *layout, const int64_t *strides);
