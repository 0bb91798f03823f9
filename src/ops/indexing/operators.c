// Gathers and scatters by NumPy's advanced indexing, and by an index for each element.
#include "ops/operators.h"
#include "kernels/scatter/tiling.h"
#include "ops/attribute.h"
#include "ops/indexing/plan.h"
#include "ops/movement/copy.h"

#include <inttypes.h>

// The axes of the table that the input `slot` marks with a 1.
static bool read_marks(Lowering *lowering, size_t slot, const View *table, Axes *marked) {
    Integers marks;
    if (!view_constants(lowering, slot, &marks))
        return false;
    if (marks.count > (size_t)table->rank)
        return lowering_invalid(lowering, "input %zu has %zu values, but %s has %d dims", slot,
                                marks.count, table->label, table->rank);

    *marked = 0;
    for (size_t axis = 0; axis < marks.count; axis++) {
        if (marks.items[axis] != 0 && marks.items[axis] != 1)
            return lowering_invalid(lowering, "input %zu holds %" PRId64 ", not 0 or 1", slot,
                                    marks.items[axis]);
        *marked |= (Axes)marks.items[axis] << axis;
    }
    return *marked || lowering_invalid(lowering, "input %zu marks no axis", slot);
}

// The list from `first_slot` on, which may also have been dumped as one slot for each tensor.
static bool read_indices(Lowering *lowering, size_t first_slot, Indexing *indexing) {
    for (size_t slot = first_slot; slot < lowering->call->input_count; slot++) {
        for (size_t member = 0; member < view_member_count(lowering, slot); member++) {
            if (indexing->index_count == PICKS_MOST_INDICES)
                return lowering_unsupported(lowering, "it has more than %d tensors of indices",
                                            PICKS_MOST_INDICES);
            View *index = &indexing->indices[indexing->index_count++];
            if (!view_member(lowering, slot, member, VIEW_REQUIRED, index) ||
                !axes_expect_indices(lowering, index))
                return false;
        }
    }
    return true;
}

static bool broadcast_indices(Lowering *lowering, Indexing *indexing) {
    View common = {0};
    for (int i = 0; i < indexing->index_count; i++)
        common.rank = MAX(common.rank, indexing->indices[i].rank);
    for (int axis = 0; axis < common.rank; axis++) {
        common.shape[axis] = 1;
        for (int i = 0; i < indexing->index_count; i++) {
            const View *index = &indexing->indices[i];
            int own = axis - (common.rank - index->rank);
            if (own >= 0 && index->shape[own] != 1)
                common.shape[axis] = index->shape[own];
        }
    }

    for (int i = 0; i < indexing->index_count; i++)
        if (!view_broadcast(lowering, &indexing->indices[i], view_shape(&common)))
            return false;
    return true;
}

static View repeated(View view) {
    for (int axis = 0; axis < view.rank; axis++)
        view.stride[axis] = 0;
    return view;
}

// Gives `view` the axes of `outer`, with those of `inner` before its axis `place`.
static void splice_axes(View *view, View outer, int place, View inner) {
    view->rank = 0;
    for (int axis = 0; axis <= outer.rank; axis++) {
        for (int i = 0; axis == place && i < inner.rank; i++)
            axes_append(view, inner.shape[i], inner.stride[i]);
        if (axis < outer.rank)
            axes_append(view, outer.shape[axis], outer.stride[axis]);
    }
}

// The indices' axes replace the marked ones if those are neighbours, and otherwise come first.
static bool align_advanced(Lowering *lowering, Indexing *indexing, size_t marks_slot,
                           size_t indices_slot) {
    View *table = &indexing->table;
    Axes marked = 0;
    if (!read_marks(lowering, marks_slot, table, &marked) ||
        !read_indices(lowering, indices_slot, indexing) || !broadcast_indices(lowering, indexing))
        return false;
    View indexed = axes_select(table, marked), rest = axes_select(table, ~marked);
    if (indexed.rank != indexing->index_count)
        return lowering_invalid(lowering, "%d axes are marked, for %d tensors of indices",
                                indexed.rank, indexing->index_count);
    if (rest.rank + indexing->indices[0].rank > CALL_HIGHEST_RANK)
        return lowering_invalid(lowering, "the slices would have more than %d dims",
                                CALL_HIGHEST_RANK);

    int first = __builtin_ctz(marked);
    int place = marked == axes_between(first, first + indexed.rank) ? first : 0;
    splice_axes(table, rest, place, repeated(indexing->indices[0]));
    for (int i = 0; i < indexing->index_count; i++) {
        indexing->axes[i] = (Axis){indexed.shape[i], indexed.stride[i]};
        splice_axes(&indexing->indices[i], repeated(rest), place, indexing->indices[i]);
    }
    return true;
}

// The indices are input 1, and cover a corner of the table on all axes but the indexed one.
static bool align_elements(Lowering *lowering, Indexing *indexing, const char *axis_name) {
    View *table = &indexing->table, *index = &indexing->indices[0];
    int64_t axis = 0;
    if (!view_input(lowering, 1, VIEW_REQUIRED, index) || !axes_expect_indices(lowering, index) ||
        !attribute_integer(lowering, axis_name, &axis) ||
        !view_resolve_axis(lowering, table, &axis))
        return false;
    if (index->rank != table->rank)
        return lowering_invalid(lowering, "%s has %d dims, but %s has %d", index->label,
                                index->rank, table->label, table->rank);

    indexing->index_count = 1;
    indexing->axes[0] = (Axis){table->shape[axis], table->stride[axis]};
    table->stride[axis] = 0;
    for (int i = 0; i < table->rank; i++) {
        if (i != axis && index->shape[i] > table->shape[i])
            return lowering_invalid(lowering, "%s is longer than %s on axis %d", index->label,
                                    table->label, i);
        table->shape[i] = index->shape[i];
    }
    return true;
}

static bool finish_gather(Lowering *lowering, Indexing *indexing) {
    View *y = &indexing->slices;
    if (!view_output(lowering, 0, VIEW_REQUIRED, y) ||
        !copy_check_dtypes(lowering, &indexing->table, y) ||
        !view_expect_shape(lowering, y, view_shape(&indexing->table)) ||
        !view_broadcast(lowering, y, view_shape(&indexing->table)))
        return false;
    indexing_add_gather(lowering, indexing);
    return true;
}

static bool lower_index(Lowering *lowering) {
    Indexing indexing = {.counts_from_end = true};
    return view_input(lowering, 0, VIEW_REQUIRED, &indexing.table) &&
           align_advanced(lowering, &indexing, 1, 3) && finish_gather(lowering, &indexing);
}

static bool lower_gather_elements(Lowering *lowering) {
    Indexing indexing = {0};
    return view_input(lowering, 0, VIEW_REQUIRED, &indexing.table) &&
           align_elements(lowering, &indexing, "dim") && finish_gather(lowering, &indexing);
}

static bool read_updated(Lowering *lowering, View *table) {
    if (lowering->call->output_count > 0)
        return lowering_invalid(lowering, "it updates input 0, and has no outputs");
    if (!view_input(lowering, 0, VIEW_REQUIRED, table))
        return false;
    for (int axis = 0; axis < table->rank && view_element_count(table) > 0; axis++)
        if (table->stride[axis] == 0 && table->shape[axis] > 1)
            return lowering_invalid(lowering, "%s has a stride of 0, so its elements overlap",
                                    table->label);
    return true;
}

static bool read_reduction(Lowering *lowering, const View *table, int *reduction) {
    static const char *const names[] = {[SCATTER_REPLACE] = "none",
                                        [SCATTER_ADD] = "add",
                                        [SCATTER_MULTIPLY] = "mul",
                                        [SCATTER_MAX] = "max",
                                        [SCATTER_MIN] = "min"};
    const char *name = "none";
    if (!attribute_string(lowering, "reduction", &name))
        return false;
    for (*reduction = 0; !string_equal(names[*reduction], name); ++*reduction)
        if (*reduction == SCATTER_MIN)
            return lowering_invalid(lowering, "reduction is not none, add, mul, max or min");
    return *reduction == SCATTER_REPLACE || view_expect_numbers(lowering, table);
}

static bool finish_scatter(Lowering *lowering, Indexing *indexing, size_t updates_slot) {
    View *updates = &indexing->slices;
    int reduction = 0;
    if (!view_input(lowering, updates_slot, VIEW_REQUIRED, updates) ||
        !copy_check_dtypes(lowering, &indexing->table, updates) ||
        !view_broadcast(lowering, updates, view_shape(&indexing->table)) ||
        !read_reduction(lowering, &indexing->table, &reduction))
        return false;
    indexing_add_scatter(lowering, indexing, reduction);
    return true;
}

static bool lower_index_put(Lowering *lowering) {
    Indexing indexing = {.counts_from_end = true};
    return read_updated(lowering, &indexing.table) &&
           attribute_bool(lowering, "negative_index_support", &indexing.counts_from_end) &&
           align_advanced(lowering, &indexing, 2, 3) && finish_scatter(lowering, &indexing, 1);
}

static bool lower_scatter_elements(Lowering *lowering) {
    Indexing indexing = {0};
    return read_updated(lowering, &indexing.table) && align_elements(lowering, &indexing, "axis") &&
           finish_scatter(lowering, &indexing, 2);
}

const Operator indexing_operators[] = {
    {"GatherElements", lower_gather_elements, "dim"},
    {"Index", lower_index, ""},
    {"InplaceIndexPut", lower_index_put, "reduction negative_index_support"},
    {"InplaceScatterElements", lower_scatter_elements, "axis reduction"},
    {0},
};
