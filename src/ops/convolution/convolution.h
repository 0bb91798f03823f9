// A checked Conv2D call, as its plans and the graph's passes see it.
#pragma once

#include "kernels/convolution/geometry.h"
#include "ops/view.h"

enum { CONVOLUTION_FILTER = 1, CONVOLUTION_BIAS = 2 }; // slots

// A packed filter is PANELS_16 of these axes. Its strides put each panel's taps side by side.
enum {
    PACKED_GROUP,
    PACKED_SLICE,
    PACKED_ROW,
    PACKED_COLUMN,
    PACKED_CHANNEL, // within a slice
    PACKED_OUTPUT,  // within a group
    PACKED_RANK,
};

typedef struct {
    View x, y;             // [N,C,H,W], whatever the data format
    View filter;           // [O,C/groups,KH,KW], or the storage if it is packed
    View bias;             // [O], or absent
    bool is_channels_last; // the call's own axes are [N,H,W,C]
    int64_t groups;
    int64_t group_inputs, group_outputs; // channels
    int64_t packed_slice;                // channels in a slice of a packed filter, or 0
    ConvolutionAxis rows, columns;       // without what a plan decides
    bool allows_winograd;
} Convolution;

bool convolution_read(Lowering *lowering, Convolution *convolution);
// Whether it multiplies each pixel by one plain matrix.
bool convolution_is_pointwise(const Convolution *convolution);
// Whether it is vectorised across its groups, rather than being a product for each.
bool convolution_is_depthwise(const Convolution *convolution);
// How many input channels a dense one sums at a time. It divides a group's, if a good size does.
int64_t convolution_slice(const Convolution *convolution);
// The same for Winograd's method, or 0 if that cannot compute it. It always divides them.
int64_t convolution_winograd_slice(const Convolution *convolution);
// Whether that method is faster than the direct one.
bool convolution_gains_from_winograd(const Convolution *convolution);

static inline bool convolution_uses_winograd(const Convolution *convolution) {
    return convolution->allows_winograd && convolution_winograd_slice(convolution) > 0;
}
