// Sort and TopKV2.
//
// Threads share out the rows. To keep at most 1,024 elements, the knob "radix_sort" chooses between
// sorting the whole row by digits and inserting into a list of the best so far.
#include "kernels/sort/tiling.h"
#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/operators.h"

#include <inttypes.h>

enum { MOST_INSERTED = 1024 }; // beyond this, insertion is not worth a trial

typedef struct {
    View x, values, places;
    int axis;
    int64_t length, kept; // on that axis, of x and of the results
    bool descends;
} Sorting;

static bool read_x(Lowering *lowering, const char *axis_name, Sorting *sorting) {
    View *x = &sorting->x;
    int64_t axis = -1;
    Axes axes;
    if (!view_input(lowering, 0, VIEW_REQUIRED, x) || !view_expect_numbers(lowering, x) ||
        !attribute_integer(lowering, axis_name, &axis) ||
        !axes_resolve(lowering, x, (Integers){&axis, 1}, &axes))
        return false;

    if (x->rank == 0)
        axes_append(x, 1, 1);
    sorting->axis = __builtin_ctz(axes);
    sorting->length = sorting->kept = x->shape[sorting->axis];
    return sorting->length <= INT32_MAX ||
           lowering_unsupported(lowering, "the axis has 2^31 elements or more");
}

static bool read_result(Lowering *lowering, size_t slot, const Sorting *sorting, View *result) {
    View wanted = sorting->x;
    wanted.shape[sorting->axis] = sorting->kept;
    return view_output(lowering, slot, VIEW_REQUIRED, result) &&
           view_expect_shape(lowering, result, view_shape(&wanted)) &&
           view_broadcast(lowering, result, view_shape(&wanted));
}

static SortOperand take_row(View *view, int axis) {
    int64_t stride = axes_take(view, axis).stride;
    return (SortOperand){operand_of(view), stride * dtype_size(view->dtype)};
}

// Insertion costs up to `kept` moves an element, but next to nothing for one that is not kept.
static bool choose_radix(Lowering *lowering, int64_t length, int64_t kept) {
    if (kept > MOST_INSERTED)
        return true;
    bool inserts = kept <= 48 || (kept <= 256 && kept * kept <= 4 * length);
    return lowering_choose(lowering, "radix_sort", !inserts, 0, 1);
}

static bool finish(Lowering *lowering, Sorting *sorting) {
    if (!read_result(lowering, 0, sorting, &sorting->values) ||
        !read_result(lowering, 1, sorting, &sorting->places) ||
        !view_expect_dtype(lowering, &sorting->values, sorting->x.dtype) ||
        !axes_expect_indices(lowering, &sorting->places))
        return false;
    if (view_element_count(&sorting->values) == 0)
        return true;

    lowering->operations = 16 * (double)view_element_count(&sorting->x);
    SortTiling tiling = {.descends = sorting->descends,
                         .by_radix = choose_radix(lowering, sorting->length, sorting->kept),
                         .length = sorting->length,
                         .kept = sorting->kept};
    tiling.x = take_row(&sorting->x, sorting->axis);
    tiling.values = take_row(&sorting->values, sorting->axis);
    tiling.places = take_row(&sorting->places, sorting->axis);
    tiling.nest = nest_of(&sorting->x);
    tiling.rows = view_element_count(&sorting->x);

    int64_t entries = tiling.by_radix ? 2 * tiling.length : tiling.kept;
    int64_t scratch_size = entries * (int64_t)sizeof(SortEntry);
    tiling.rows_per_block = lowering_items_per_block(
        lowering, tiling.rows, tiling.length * tiling.x.row.element_size + 8 * scratch_size);
    lowering_add_part(lowering, "sort", &tiling, sizeof tiling,
                      divide_up(tiling.rows, tiling.rows_per_block), scratch_size);
    return true;
}

static bool lower_sort(Lowering *lowering) {
    Sorting sorting = {0};
    bool is_stable = false; // it always is
    return read_x(lowering, "axis", &sorting) &&
           attribute_bool(lowering, "descending", &sorting.descends) &&
           attribute_bool(lowering, "stable", &is_stable) && finish(lowering, &sorting) &&
           view_expect_stated_dtype(lowering, "y2_dtype", &sorting.places);
}

static bool lower_top_k(Lowering *lowering) {
    Sorting sorting = {.descends = true};
    Integers k;
    bool is_sorted = true; // it always is
    if (!read_x(lowering, "dim", &sorting) || !view_constants(lowering, 1, &k) ||
        !attribute_bool(lowering, "largest", &sorting.descends) ||
        !attribute_bool(lowering, "sorted", &is_sorted))
        return false;
    if (k.count != 1 || k.items[0] < 0 || k.items[0] > sorting.length)
        return lowering_invalid(lowering, "input 1 is not one number from 0 to %" PRId64,
                                sorting.length);
    sorting.kept = k.items[0];
    return finish(lowering, &sorting);
}

const Operator sort_operators[] = {
    {"Sort", lower_sort, "axis descending stable y2_dtype"},
    {"TopKV2", lower_top_k, "sorted dim largest"},
    {0},
};
