#include "ops/convolution/packing.h"

#include "ops/axes.h"
#include "ops/convolution/convolution.h"

// From the outermost in memory. Packing puts the panels in the place of the channels, which follow.
static const int panels_order[] = {PACKED_GROUP,  PACKED_SLICE,  PACKED_CHANNEL, PACKED_ROW,
                                   PACKED_COLUMN, PACKED_OUTPUT, PACKED_RANK};
static const int outputs_last[] = {CONVOLUTION_ROW, CONVOLUTION_COLUMN, CONVOLUTION_CHANNEL, 0};

// The filter by the axes from PACKED_GROUP on.
static View filter_in_slices(const Convolution *convolution, int64_t slice) {
    const int64_t *stride = convolution->filter.stride;
    View view = convolution->filter;
    view.rank = 0;
    axes_append(&view, convolution->groups, convolution->group_outputs * stride[0]);
    axes_append(&view, convolution->group_inputs / slice, slice * stride[CONVOLUTION_CHANNEL]);
    axes_append(&view, convolution->rows.taps, stride[CONVOLUTION_ROW]);
    axes_append(&view, convolution->columns.taps, stride[CONVOLUTION_COLUMN]);
    axes_append(&view, slice, stride[CONVOLUTION_CHANNEL]);
    axes_append(&view, convolution->group_outputs, stride[0]);
    return view;
}

bool convolution_packing_find(const Call *call, const Target *target, Arena *arena,
                              ProductPacking *packing) {
    if (!string_equal(call->type, "Conv2D"))
        return false;

    Lowering lowering;
    Error ignored = {0};
    Convolution convolution;
    bool valid = lowering_run(&lowering, call, target, NULL, &ignored) &&
                 lowering.parts.count > 0 && convolution_read(&lowering, &convolution);
    lowering_free(&lowering);
    if (!valid || convolution.packed_slice > 0)
        return false;

    if (convolution_is_depthwise(&convolution)) {
        if (convolution.filter.stride[0] == 1)
            return false;
        *packing =
            product_packing_make(arena, call, &convolution.filter, FORMAT_NCHW, outputs_last);
        return true;
    }

    int64_t slice = convolution_slice(&convolution);
    if (convolution.group_inputs % slice != 0)
        return false;
    View filter = filter_in_slices(&convolution, slice);
    *packing = product_packing_make(arena, call, &filter, FORMAT_PANELS, panels_order);
    return true;
}
