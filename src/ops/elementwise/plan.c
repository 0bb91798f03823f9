#include "ops/elementwise/plan.h"

#include "ops/axes.h"

#include <string.h>

// Blocks begin at multiples of this: whole vectors on any target, and whole cache lines.
enum { BLOCK_GRAIN = 64 };
enum {
    LONGEST_PANEL = 8192,       // in columns; longer ones would not stay in a core's own cache
    LONGEST_WHOLE_ROW = 4096,   // in points; longer ones may be shared between blocks
    SHORTEST_CYCLING = 2048,    // in points; fewer do not repay the copy of a cycle
    STREAMING_BYTES = 64 << 20, // of an output that no cache would keep anyway
};

Views elementwise_views(ElementwisePlan *plan) {
    Views views = {0};
    for (size_t i = 0; i < plan->input_count; i++)
        views.items[views.count++] = &plan->inputs[i];
    for (size_t i = 0; i < plan->output_count; i++)
        views.items[views.count++] = &plan->outputs[i];
    return views;
}

// Leaves at least one axis.
static void views_simplify(const Views *views) {
    views_merge_axes(views->items, views->count);
    for (size_t i = 0; i < views->count; i++) {
        View *view = views->items[i];
        if (view->rank == 0)
            view->shape[0] = view->stride[0] = view->rank = 1;
    }
}

// Whether the last stride carries on from each row into the next.
static bool view_is_one_row(const View *view) {
    for (int axis = 0; axis + 1 < view->rank; axis++)
        if (view->stride[axis] != view->stride[axis + 1] * view->shape[axis + 1])
            return false;
    return true;
}

static bool has_one_output_of(const ElementwisePlan *plan, Dtype dtype) {
    return plan->output_count == 1 && plan->outputs[0].dtype == dtype &&
           plan->domain == DOMAIN_FLOAT;
}

static bool suits_pairs(const Lowering *lowering, const ElementwisePlan *plan) {
    // The members of a list may differ in dtype.
    return !plan->mixes_neighbours && plan->domain == DOMAIN_FLOAT &&
           (lowering->elements == 1U << DTYPE_BFLOAT16 ||
            (has_one_output_of(plan, DTYPE_BFLOAT16) && !plan->has_siblings));
}

static int64_t choose_sharing(Lowering *lowering, const ElementwisePlan *plan, int64_t row) {
    int64_t lanes = lowering->target->lanes, most = SHARING_NONE;
    if (suits_pairs(lowering, plan))
        most = SHARING_PAIRS;
    else if (operation_group(plan->operation) == GROUP_LOGIC)
        most = SHARING_BOOLS;
    else
        return most;
    bool adds_tails =
        !plan->has_siblings && row % lanes == 0 && row % (most * lanes) != 0 && row < 16 * lanes;
    return lowering_choose(lowering, "lane_sharing", adds_tails ? SHARING_NONE : most, SHARING_NONE,
                           most);
}

// The number of points after which the view repeats itself.
static int64_t view_cycle(const View *view) {
    int64_t cycle = 1;
    for (int axis = 0; axis < view->rank; axis++)
        cycle *= cycle > 1 || view->stride[axis] != 0 ? view->shape[axis] : 1;
    return cycle;
}

static bool view_suits_panels(const View *view) {
    int last = view->rank - 1, size = dtype_size(view->dtype);
    return last > 0 && view->stride[last - 1] == 1 && view->stride[last] > 1 &&
           (size == 2 || size == 4) && view->shape[last - 1] * size >= ELEMENTWISE_PANEL_BYTES &&
           view->shape[last] >= 32 && view->shape[last] <= LONGEST_PANEL;
}

static int64_t choose_access(const View *view, bool is_input, int64_t grain) {
    int64_t row = view->shape[view->rank - 1], stride = view->stride[view->rank - 1];
    // A tail on every short row costs more than packing the rows together.
    bool rows_pay = row % grain == 0 || row > 32, has_rows = !view_is_one_row(view);
    if (is_input && has_rows && view_cycle(view) <= ELEMENTWISE_LONGEST_CYCLE &&
        view_element_count(view) >= SHORTEST_CYCLING)
        return ACCESS_CYCLIC;
    if ((stride == 0 || stride == 1) && (rows_pay || !has_rows))
        return stride ? ACCESS_DIRECT : ACCESS_REPEATED;
    return is_input && view_suits_panels(view) ? ACCESS_TRANSPOSED : ACCESS_PACKED;
}

// Returns the bytes of scratch.
static int64_t choose_spans(const Views *views, int64_t grain, ElementwiseTiling *tiling) {
    int64_t row = tiling->nest.extent[tiling->nest.rank - 1];
    int64_t scratch = tiling->operand_count * ELEMENTWISE_BUFFER_BYTES;
    tiling->period = tiling->longest_span = tiling->points;
    for (int64_t i = 0; i < tiling->operand_count; i++) {
        const View *view = views->items[i];
        int64_t *access = &tiling->access[i];
        *access = *access ? *access : choose_access(view, i < tiling->input_count, grain);
        if (*access == ACCESS_CYCLIC)
            tiling->cycle[i] = view_cycle(view);
        if (*access == ACCESS_TRANSPOSED) {
            tiling->panel[i] = scratch;
            scratch += row * ELEMENTWISE_PANEL_BYTES + ELEMENTWISE_BUFFER_BYTES;
        }
        if (*access != ACCESS_DIRECT && *access != ACCESS_REPEATED && *access != ACCESS_TRANSPOSED)
            tiling->longest_span = ELEMENTWISE_PACKED_SPAN;
        else if (!view_is_one_row(view))
            tiling->period = row;
    }
    return scratch;
}

static bool choose_streaming(Lowering *lowering, const ElementwisePlan *plan,
                             const ElementwiseTiling *tiling) {
    int64_t bytes = tiling->points * (int64_t)sizeof(float);
    if (!has_one_output_of(plan, DTYPE_FLOAT) || plan->has_siblings ||
        bytes < STREAMING_BYTES / 8 || tiling->period < tiling->points ||
        tiling->access[tiling->input_count] != ACCESS_DIRECT)
        return false;
    return lowering_choose(lowering, "streaming_stores", bytes >= STREAMING_BYTES, false, true);
}

static void define_macros(Lowering *lowering, const ElementwiseTiling *tiling) {
    int group = operation_group((Operation)tiling->operation);
    lowering->needs_libm |= group >= GROUP_FUNCTIONS && tiling->domain == DOMAIN_DOUBLE;
    lowering_define(lowering, "ELEMENTWISE_INPUTS", tiling->input_count);
    lowering_define(lowering, "ELEMENTWISE_OPERANDS", tiling->operand_count);
    lowering_define(lowering, "ELEMENTWISE_OPERATION", tiling->operation);
    lowering_define(lowering, "ELEMENTWISE_DOMAIN", tiling->domain);
    lowering_define(lowering, "ELEMENTWISE_OPTIMISES",
                    operation_is_adam((Operation)tiling->operation));
    lowering_define(lowering, "KERNEL_DOMAINS", 1 << tiling->domain);
    for (int64_t i = 0; i < tiling->operand_count; i++) {
        lowering_define(lowering, "KERNEL_DOMAINS", 1 << domain_of(tiling->operands[i].element));
        lowering_define(lowering, "ELEMENTWISE_ACCESSES", 1 << tiling->access[i]);
    }
}

static ElementwiseTiling tiling_of(const ElementwisePlan *plan, const Views *views) {
    ElementwiseTiling tiling = {.operation = plan->operation,
                                .domain = plan->domain,
                                .input_count = (int64_t)plan->input_count,
                                .operand_count = (int64_t)views->count,
                                .points = view_element_count(&plan->outputs[0]),
                                .nest = nest_of(&plan->outputs[0])};
    bool is_real = plan->domain == DOMAIN_FLOAT || plan->domain == DOMAIN_DOUBLE;
    for (int i = 0; i < ELEMENTWISE_CONSTANTS; i++)
        tiling.constants[i] = is_real ? real_to_bits(plan->constants[i]) : plan->wholes[i];
    for (size_t i = 0; i < views->count; i++)
        tiling.operands[i] = operand_of(views->items[i]);
    memcpy(tiling.access, plan->generated, sizeof plan->generated);
    memcpy(tiling.adam, plan->adam, sizeof plan->adam);
    return tiling;
}

static int64_t choose_block_points(Lowering *lowering, const ElementwiseTiling *tiling) {
    int64_t point_bytes = 0, grain = BLOCK_GRAIN;
    if (tiling->period % BLOCK_GRAIN == 0 && tiling->period <= LONGEST_WHOLE_ROW)
        grain = tiling->period;
    for (int64_t i = 0; i < tiling->operand_count; i++) {
        point_bytes += tiling->operands[i].element_size;
        if (tiling->access[i] == ACCESS_TRANSPOSED) // whole panels, and still a multiple of 64
            grain = BLOCK_GRAIN * tiling->nest.extent[tiling->nest.rank - 1];
    }
    return grain * lowering_items_per_block(lowering, divide_up(tiling->points, grain),
                                            grain * point_bytes);
}

void elementwise_add_part(Lowering *lowering, ElementwisePlan *plan) {
    if (view_element_count(&plan->outputs[0]) == 0)
        return;
    Views views = elementwise_views(plan);
    // Generated inputs have dtypes that the call may lack.
    for (size_t i = 0; i < plan->input_count; i++)
        lowering->elements |= 1U << plan->inputs[i].dtype;
    if (!plan->mixes_neighbours) // tensors that are permuted alike become contiguous
        axes_sort(&plan->outputs[0], views.items, views.count);
    views_simplify(&views);
    ElementwiseTiling tiling = tiling_of(plan, &views);
    int64_t sharing = choose_sharing(lowering, plan, tiling.nest.extent[tiling.nest.rank - 1]);
    int64_t grain = lowering->target->lanes * sharing;
    int64_t scratch = choose_spans(&views, grain, &tiling);
    tiling.block_points = choose_block_points(lowering, &tiling);
    define_macros(lowering, &tiling);
    lowering_define(lowering, "ELEMENTWISE_STREAMS", choose_streaming(lowering, plan, &tiling));
    lowering_define(lowering, "ELEMENTWISE_SHARING", sharing);
    bool has_tails = tiling.period % grain != 0;
    lowering_define(lowering, "ELEMENTWISE_TAILS", has_tails);
    lowering_define(
        lowering, "ELEMENTWISE_CUTS_ROWS",
        has_tails || tiling.longest_span < tiling.period ||
            (tiling.block_points < tiling.points && tiling.block_points % tiling.period != 0));
    lowering->operations += (double)tiling.points * (double)plan->output_count;
    lowering_add_part(lowering, "elementwise", &tiling, sizeof tiling,
                      divide_up(tiling.points, tiling.block_points), scratch);
}
