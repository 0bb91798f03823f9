// The statistics of group, instance and batch norms. Applying them is element-wise, and so fuses.
//
// The shift makes up for the rounding of the centre. With channels last, the knob "tile_channels"
// is the most that advance together.
#include "kernels/moments/tiling.h"
#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/operators.h"

#include <inttypes.h>

typedef struct {
    View x;
    int64_t samples, groups;
    bool is_across_batch;
} Moments;

static bool read_groups(Lowering *lowering, Moments *moments) {
    const View *x = &moments->x;
    if (x->rank < 2)
        return lowering_invalid(lowering, "%s has no axis of channels", x->label);
    if (view_element_count(x) == 0)
        return lowering_unsupported(lowering, "%s is empty", x->label);

    moments->groups = x->shape[1];
    if (!attribute_integer(lowering, "num_groups", &moments->groups) ||
        !attribute_bool(lowering, "across_batch", &moments->is_across_batch))
        return false;
    moments->samples = moments->is_across_batch ? 1 : x->shape[0];
    if (moments->groups < 1 || x->shape[1] % moments->groups != 0)
        return lowering_invalid(lowering, "%" PRId64 " groups do not divide %" PRId64 " channels",
                                moments->groups, x->shape[1]);
    return true;
}

static bool read_operand(Lowering *lowering, const Moments *moments, size_t which,
                         MomentsOperand *operand) {
    View view;
    int flags = VIEW_FLOATS | VIEW_OPTIONAL;
    bool is_input = which < MOMENTS_CENTRE;
    if (!(is_input ? view_input(lowering, 1 + which, flags, &view)
                   : view_output(lowering, which - MOMENTS_CENTRE, flags, &view)))
        return false;
    operand->argument = view.argument;
    if (!view.tensor)
        return true;

    int64_t shape[] = {moments->samples,
                       which <= MOMENTS_SHIFT ? moments->x.shape[1] : moments->groups};
    Integers expected = is_input ? (Integers){shape + 1, 1} : (Integers){shape, 2};
    if (!view_expect_shape(lowering, &view, expected))
        return false;
    if (which == MOMENTS_CENTRE && !view_expect_dtype(lowering, &view, DTYPE_FLOAT))
        return false;

    operand->element = view.dtype;
    operand->offset = view.offset;
    operand->stride = axes_take(&view, view.rank - 1).stride;
    operand->sample_stride = axes_take(&view, view.rank - 1).stride;
    return true;
}

static void take_axes(const Moments *moments, MomentsTiling *tiling) {
    View x = moments->x;
    tiling->channel_stride = axes_take(&x, 1).stride;
    if (!moments->is_across_batch)
        tiling->sample_stride = axes_take(&x, 0).stride;
    axes_simplify((View *[]){&x}, 1);

    Axis line = axes_take(&x, x.rank - 1);
    tiling->line_length = line.extent;
    tiling->point_stride = line.stride;
    tiling->line_count = view_element_count(&x);
    tiling->lines = nest_of(&x);
    tiling->x = operand_of(&x);
}

// By channels, a wide tile reads long runs, but a lone sample must still make work for two threads.
static int64_t choose_tile_size(Lowering *lowering, const Moments *moments,
                                const MomentsTiling *tiling) {
    if (!tiling->by_channels)
        return tiling->group_size;
    int64_t widest = lowering_choose(lowering, "tile_channels", 128, 32, 128, 512);
    int64_t tiles = MAX(divide_up(tiling->channels, widest), moments->samples == 1 ? 2 : 1);
    int64_t size = round_up(divide_up(tiling->channels, tiles), 16);
    return MIN(round_up(size, tiling->group_size), tiling->channels);
}

static bool lower_norm_coefficients(Lowering *lowering) {
    Moments moments = {0};
    MomentsTiling tiling = {0};
    double epsilon = 1e-5;
    if (!view_input(lowering, 0, VIEW_FLOATS, &moments.x) || !read_groups(lowering, &moments) ||
        !attribute_real(lowering, "epsilon", &epsilon))
        return false;
    for (size_t which = 0; which < MOMENTS_OPERANDS; which++)
        if (!read_operand(lowering, &moments, which, &tiling.operands[which]))
            return false;

    take_axes(&moments, &tiling);
    tiling.epsilon = real_to_bits(epsilon);
    tiling.channels = moments.x.shape[1];
    tiling.group_size = tiling.channels / moments.groups;
    tiling.by_channels = tiling.channel_stride == 1 && tiling.channels > 1;
    tiling.tile_size = choose_tile_size(lowering, &moments, &tiling);
    tiling.capacity = round_up(tiling.tile_size, lowering->target->lanes);
    tiling.items = moments.samples * divide_up(tiling.channels, tiling.tile_size);

    int64_t elements = view_element_count(&moments.x);
    tiling.items_per_block = lowering_items_per_block(
        lowering, tiling.items, elements / tiling.items * dtype_size(moments.x.dtype));
    lowering->operations = 8 * (double)elements;
    lowering_add_part(lowering, "moments", &tiling, sizeof tiling,
                      divide_up(tiling.items, tiling.items_per_block),
                      MOMENTS_ARRAYS * tiling.capacity * (int64_t)sizeof(double));
    return true;
}

const Operator moments_operators[] = {
    {"NormCoefficients", lower_norm_coefficients, "num_groups epsilon across_batch"},
    {0},
};
