// Cumsum and Cumprod.
//
// The knob "tile_columns" is how many columns advance together.
#include "kernels/scan/tiling.h"
#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/operators.h"

enum { SUMS, MULTIPLIES };

static bool read_axis(Lowering *lowering, const View *x, int *axis) {
    Integers listed;
    Axes axes;
    if (!view_constants(lowering, 1, &listed))
        return false;
    if (listed.count != 1)
        return lowering_invalid(lowering, "input 1 has %zu values, not one axis", listed.count);
    if (!axes_resolve(lowering, x, listed, &axes))
        return false;
    *axis = __builtin_ctz(axes);
    return true;
}

static Axis take_steps(View *view, int axis, bool is_reversed) {
    Axis steps = axes_take(view, axis);
    if (is_reversed) {
        view->offset += (steps.extent - 1) * steps.stride;
        steps.stride = -steps.stride;
    }
    return steps;
}

static ScanOperand take_operand(View *view, Axis steps, int column_axis) {
    int64_t size = dtype_size(view->dtype), stride = axes_take(view, column_axis).stride;
    return (ScanOperand){operand_of(view), steps.stride * size, stride * size};
}

static void add_part(Lowering *lowering, ScanTiling tiling, View *x, View *y, const Axis steps[2]) {
    axes_simplify((View *[]){y, x}, 2);
    int column_axis = y->rank - 1;
    if (column_axis >= 0 && steps[1].extent > 1 && y->stride[column_axis] > llabs(steps[1].stride))
        column_axis = -1;

    tiling.steps = steps[0].extent;
    tiling.columns = column_axis < 0 ? 1 : y->shape[column_axis];
    int64_t tile_columns = lowering_choose(lowering, "tile_columns", 256, 64, 256, 1024);
    tiling.tile_columns = MIN(tiling.columns, tile_columns);
    tiling.x = take_operand(x, steps[0], column_axis);
    tiling.y = take_operand(y, steps[1], column_axis);
    tiling.planes = nest_of(y);

    int64_t step_bytes = tiling.tile_columns * (int64_t)sizeof(double);
    tiling.items = view_element_count(y) * divide_up(tiling.columns, tiling.tile_columns);
    tiling.items_per_block =
        lowering_items_per_block(lowering, tiling.items, tiling.steps * step_bytes);
    lowering_add_part(lowering, "scan", &tiling, sizeof tiling,
                      divide_up(tiling.items, tiling.items_per_block), step_bytes);
}

static bool lower_scan(Lowering *lowering) {
    View x, y;
    int axis = 0;
    bool is_exclusive = false, is_reversed = false;
    if (!view_input(lowering, 0, VIEW_REQUIRED, &x) || !view_expect_numbers(lowering, &x) ||
        !view_output(lowering, 0, VIEW_REQUIRED, &y) || !view_expect_dtype(lowering, &y, x.dtype) ||
        !view_expect_shape(lowering, &y, view_shape(&x)) ||
        !view_broadcast(lowering, &y, view_shape(&x)) || !read_axis(lowering, &x, &axis) ||
        !attribute_bool(lowering, "exclusive", &is_exclusive) ||
        !attribute_bool(lowering, "reverse", &is_reversed))
        return false;
    if (view_element_count(&y) == 0)
        return true;

    lowering->operations = (double)view_element_count(&y);
    ScanTiling tiling = {.multiplies = lowering->operator_row->variant == MULTIPLIES,
                         .is_exclusive = is_exclusive};
    Axis steps[] = {take_steps(&x, axis, is_reversed), take_steps(&y, axis, is_reversed)};
    add_part(lowering, tiling, &x, &y, steps);
    return true;
}

const Operator scan_operators[] = {
    {"Cumprod", lower_scan, "exclusive reverse", MULTIPLIES},
    {"Cumsum", lower_scan, "exclusive reverse", SUMS},
    {0},
};
