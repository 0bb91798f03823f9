// GatherV2 and GatherV3: whole slices along one axis.
#include "ops/attribute.h"
#include "ops/indexing/plan.h"
#include "ops/movement/copy.h"
#include "ops/operators.h"

#include <inttypes.h>

static void gather_append(Indexing *gather, int64_t extent, int64_t stride, int64_t index_stride) {
    axes_append(&gather->table, extent, stride);
    axes_append(&gather->indices[0], extent, index_stride);
}

// The result has the axes of x before `axis`, those of the indices after the batch, and the rest
// of those of x.
static bool gather_align(Lowering *lowering, Indexing *gather, int axis, int batch) {
    View x = gather->table, indices = gather->indices[0];
    if (x.rank - 1 + indices.rank - batch > CALL_HIGHEST_RANK)
        return lowering_invalid(lowering, "the result would have more than %d dims",
                                CALL_HIGHEST_RANK);
    gather->table.rank = gather->indices[0].rank = 0;
    gather->axes[0] = (Axis){x.shape[axis], x.stride[axis]};
    for (int i = 0; i < axis; i++) {
        if (i < batch && x.shape[i] != indices.shape[i])
            return lowering_invalid(lowering, "%s and %s differ on the batch axis %d", x.label,
                                    indices.label, i);
        gather_append(gather, x.shape[i], x.stride[i], i < batch ? indices.stride[i] : 0);
    }
    for (int i = batch; i < indices.rank; i++)
        gather_append(gather, indices.shape[i], 0, indices.stride[i]);
    for (int i = axis + 1; i < x.rank; i++)
        gather_append(gather, x.shape[i], x.stride[i], 0);
    if (!view_expect_shape(lowering, &gather->slices, view_shape(&gather->table)))
        return false;
    // A scalar may be written as [] or as [1].
    gather->slices.rank = gather->table.rank = gather->indices[0].rank =
        MIN(gather->slices.rank, gather->table.rank);
    return true;
}

static bool gather_read_axes(Lowering *lowering, const Indexing *gather, int64_t *axis,
                             int64_t *batch) {
    Integers axes;
    if (!view_constants(lowering, 2, &axes) || !attribute_integer(lowering, "batch_dims", batch))
        return false;
    if (axes.count != 1)
        return lowering_invalid(lowering, "input 2 has %zu values, not one axis", axes.count);
    *axis = axes.items[0];
    if (!view_resolve_axis(lowering, &gather->table, axis))
        return false;
    int64_t stated = *batch;
    *batch += stated < 0 ? gather->indices[0].rank : 0;
    return (*batch >= 0 && *batch <= MIN(*axis, gather->indices[0].rank)) ||
           lowering_invalid(lowering,
                            "batch_dims %" PRId64 " does not fit axis %" PRId64
                            " and indices of %d dims",
                            stated, *axis, gather->indices[0].rank);
}

static bool lower_gather(Lowering *lowering) {
    Indexing gather = {.index_count = 1};
    int64_t axis = 0, batch = 0;
    bool preprocessed = false;
    if (!attribute_bool(lowering, "is_preprocessed", &preprocessed))
        return false;
    if (preprocessed)
        return lowering_unsupported(lowering, "is_preprocessed is set");

    if (!view_input(lowering, 0, VIEW_REQUIRED, &gather.table) ||
        !view_input(lowering, 1, VIEW_REQUIRED, &gather.indices[0]) ||
        !view_output(lowering, 0, VIEW_REQUIRED, &gather.slices) ||
        !copy_check_dtypes(lowering, &gather.table, &gather.slices) ||
        !attribute_bool(lowering, "negative_index_support", &gather.counts_from_end) ||
        !gather_read_axes(lowering, &gather, &axis, &batch) ||
        !axes_expect_indices(lowering, &gather.indices[0]) ||
        !gather_align(lowering, &gather, (int)axis, (int)batch))
        return false;
    indexing_add_gather(lowering, &gather);
    return true;
}

const Operator gather_operators[] = {
    {"GatherV2", lower_gather, "batch_dims is_preprocessed negative_index_support"},
    {"GatherV3", lower_gather, "batch_dims negative_index_support"},
    {0},
};
