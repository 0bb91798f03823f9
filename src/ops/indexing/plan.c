#include "ops/indexing/plan.h"

#include "kernels/gather/tiling.h"
#include "kernels/scatter/tiling.h"

enum { MOST_VIEWS = 2 + PICKS_MOST_INDICES };

// The views of an Indexing, in its order.
typedef struct {
    View *items[MOST_VIEWS];
    size_t count;
} Views;

static Views views_of(Indexing *indexing) {
    Views views = {{&indexing->table, &indexing->slices}, 2};
    for (int i = 0; i < indexing->index_count; i++)
        views.items[views.count++] = &indexing->indices[i];
    return views;
}

// Whether the elements on an axis share their indices, and are contiguous on both sides.
static bool is_run(const Indexing *indexing, int axis) {
    if (axis < 0)
        return false;
    for (int i = 0; i < indexing->index_count; i++)
        if (indexing->indices[i].stride[axis] != 0)
            return false;
    return indexing->table.stride[axis] == 1 && indexing->slices.stride[axis] == 1;
}

static PickOperand take_operand(View *view, int column_axis, bool has_picks) {
    int64_t size = dtype_size(view->dtype), column_stride = axes_take(view, column_axis).stride;
    int64_t pick_stride = axes_take(view, has_picks ? view->rank - 1 : -1).stride;
    return (PickOperand){operand_of(view), pick_stride * size, column_stride * size};
}

// Removes the columns' axis, unless it is -1, and then the last as the picks' if `has_picks`.
static Picks take_picks(Indexing *indexing, int column_axis, bool has_picks) {
    View rest = indexing->slices;
    axes_take(&rest, column_axis);
    Picks picks = {.line_picks = axes_take(&rest, has_picks ? rest.rank - 1 : -1).extent,
                   .counts_from_end = indexing->counts_from_end,
                   .index_count = indexing->index_count};
    picks.lines = nest_of(&rest);
    picks.table = take_operand(&indexing->table, column_axis, has_picks);
    picks.slices = take_operand(&indexing->slices, column_axis, has_picks);

    for (int i = 0; i < indexing->index_count; i++) {
        Axis axis = indexing->axes[i];
        picks.indices[i] = (PickIndex){take_operand(&indexing->indices[i], column_axis, has_picks),
                                       axis.extent, axis.stride * picks.table.line.element_size};
    }
    return picks;
}

void indexing_add_gather(Lowering *lowering, Indexing *indexing) {
    View *y = &indexing->slices;
    int64_t elements = view_element_count(y);
    if (elements == 0)
        return;
    Views views = views_of(indexing);
    axes_sort(y, views.items, views.count);
    views_merge_axes(views.items, views.count);

    int run_axis = is_run(indexing, y->rank - 1) ? y->rank - 1 : -1;
    int64_t run = run_axis < 0 ? 1 : y->shape[run_axis];
    GatherTiling tiling = {.run_size = run * dtype_size(y->dtype), .pick_count = elements / run};
    tiling.picks_per_block =
        lowering_items_per_block(lowering, tiling.pick_count, 2 * tiling.run_size);
    tiling.picks = take_picks(indexing, run_axis, true);
    lowering_add_part(lowering, "gather", &tiling, sizeof tiling,
                      divide_up(tiling.pick_count, tiling.picks_per_block), 0);
}

// Only along an axis on which the table stands still can two picks meet. Those axes go last, in
// their own order, after the others by the table's strides. Returns the number of the others.
static int order_for_scatter(Indexing *indexing) {
    Views views = views_of(indexing);
    const View *table = &indexing->table;
    for (int end = table->rank - 1; end > 0; end--)
        for (int axis = 0; axis < end; axis++)
            if (table->stride[axis] < table->stride[axis + 1])
                for (size_t i = 0; i < views.count; i++)
                    axes_swap(views.items[i], axis, axis + 1);
    views_merge_axes(views.items, views.count);

    int apart = 0;
    while (apart < table->rank && table->stride[apart] > 0)
        apart++;
    return apart;
}

// Whether steps on the axis are shorter in the table than those of any index.
static bool is_innermost(const Indexing *indexing, int axis) {
    if (axis < 0)
        return false;
    for (int i = 0; i < indexing->index_count; i++)
        if (indexing->axes[i].extent > 1 && indexing->axes[i].stride < indexing->table.stride[axis])
            return false;
    return true;
}

void indexing_add_scatter(Lowering *lowering, Indexing *indexing, int reduction) {
    const View *table = &indexing->table;
    if (view_element_count(table) == 0)
        return;
    int apart = order_for_scatter(indexing);
    int column_axis = is_innermost(indexing, apart - 1) ? apart - 1 : -1;
    View meeting = view_axes(table, apart, table->rank);
    int64_t group_picks = view_element_count(&meeting), size = dtype_size(table->dtype);

    ScatterTiling tiling = {.reduction = reduction,
                            .has_runs = is_run(indexing, column_axis),
                            .columns = column_axis < 0 ? 1 : table->shape[column_axis]};
    int64_t groups = view_element_count(table) / group_picks / tiling.columns;
    int64_t tile_bytes = lowering_choose(lowering, "tile_bytes", 1024, 256, 1024, 4096);
    tiling.tile_columns = MIN(tiling.columns, tile_bytes / size);
    tiling.items = groups * divide_up(tiling.columns, tiling.tile_columns);
    tiling.items_per_block = lowering_items_per_block(lowering, tiling.items,
                                                      2 * group_picks * tiling.tile_columns * size);

    tiling.picks = take_picks(indexing, column_axis, meeting.rank > 0);
    tiling.group_lines = group_picks / tiling.picks.line_picks;
    lowering_add_part(lowering, "scatter", &tiling, sizeof tiling,
                      divide_up(tiling.items, tiling.items_per_block), 0);
}
