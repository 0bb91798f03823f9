// EmbeddingBag.
#include "kernels/bag/tiling.h"
#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/operators.h"

#include <inttypes.h>

typedef struct {
    View table, indices, offsets, weights, y;
} Bags;

static bool read_input(Lowering *lowering, size_t slot, int flags, int rank, View *view) {
    if (!view_input(lowering, slot, flags, view))
        return false;
    return view->rank == rank ||
           lowering_invalid(lowering, "%s has %d dims, not %d", view->label, view->rank, rank);
}

static bool read_views(Lowering *lowering, Bags *bags) {
    if (!read_input(lowering, 0, VIEW_FLOATS, 2, &bags->table) ||
        !read_input(lowering, 1, VIEW_REQUIRED, 1, &bags->indices) ||
        !read_input(lowering, 2, VIEW_REQUIRED, 1, &bags->offsets) ||
        !view_input(lowering, 3, VIEW_OPTIONAL | VIEW_FLOATS, &bags->weights) ||
        !view_output(lowering, 0, VIEW_FLOATS, &bags->y))
        return false;
    if (bags->weights.tensor &&
        !view_expect_shape(lowering, &bags->weights, view_shape(&bags->indices)))
        return false;
    return axes_expect_indices(lowering, &bags->indices) &&
           axes_expect_indices(lowering, &bags->offsets);
}

static bool read_mode(Lowering *lowering, const Bags *bags, int64_t *mode) {
    static const char *const names[] = {[BAG_SUM] = "sum", [BAG_MEAN] = "mean", [BAG_MAX] = "max"};
    const char *name = "mean";
    if (!attribute_string(lowering, "mode", &name))
        return false;
    for (*mode = 0; !string_equal(names[*mode], name); ++*mode)
        if (*mode == BAG_MAX)
            return lowering_invalid(lowering, "mode is not sum, mean or max");
    if (bags->weights.tensor && *mode != BAG_SUM)
        return lowering_invalid(lowering, "%s gives weights, but mode is not sum",
                                bags->weights.label);
    return true;
}

static bool lower_bag(Lowering *lowering) {
    Bags bags;
    BagTiling tiling = {.padding = -1};
    bool includes_last = false;
    if (!read_views(lowering, &bags) || !read_mode(lowering, &bags, &tiling.mode) ||
        !attribute_bool(lowering, "include_last_offset", &includes_last) ||
        !attribute_integer(lowering, "padding_idx", &tiling.padding))
        return false;

    tiling.rows = bags.table.shape[0];
    tiling.columns = bags.table.shape[1];
    tiling.index_count = bags.indices.shape[0];
    tiling.offset_count = bags.offsets.shape[0];
    tiling.bags = tiling.offset_count - includes_last;
    if (tiling.padding < -1 || tiling.padding >= tiling.rows)
        return lowering_invalid(lowering, "padding_idx is %" PRId64 ", not -1 or a row of %s",
                                tiling.padding, bags.table.label);
    if (!view_expect_shape(lowering, &bags.y,
                           (Integers){(int64_t[]){tiling.bags, tiling.columns}, 2}))
        return false;
    if (view_element_count(&bags.y) == 0)
        return true;

    tiling.table = operand_of(&bags.table);
    tiling.indices = operand_of(&bags.indices);
    tiling.offsets = operand_of(&bags.offsets);
    tiling.weights = operand_of(&bags.weights);
    tiling.y = operand_of(&bags.y);
    lowering->operations = (double)tiling.index_count * (double)tiling.columns;
    int64_t bag_rows = MIN(tiling.index_count / tiling.bags + 1, 1 << 12);
    tiling.bags_per_block = lowering_items_per_block(
        lowering, tiling.bags, bag_rows * tiling.columns * tiling.table.element_size);
    lowering_add_part(lowering, "bag", &tiling, sizeof tiling,
                      divide_up(tiling.bags, tiling.bags_per_block), 0);
    return true;
}

const Operator bag_operators[] = {
    {"EmbeddingBag", lower_bag, "mode include_last_offset padding_idx"},
    {0},
};
