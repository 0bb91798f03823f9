#include "ops/elementwise/plan.h"

#include "ops/axes.h"
#include "ops/elementwise/sharing.h"
#include "ops/fusion/fusion.h"

#include <assert.h>
#include <string.h>

// Blocks begin at multiples of this: whole vectors on any target, and whole cache lines.
enum { BLOCK_GRAIN = 64 };
enum {
    LONGEST_PANEL = 8192,           // in columns; longer ones would not stay in a core's own cache
    LONGEST_WHOLE_ROW = 4096,       // in points; longer ones may be shared between blocks
    SHORTEST_CYCLING = 2048,        // in points; fewer do not repay the copy of a cycle
    STREAMING_BYTES = 64 << 20,     // of an output that no cache would keep anyway
    SHORTEST_PREFETCHING = 1 << 19, // in points; fewer are likely to be in a core's own cache
    FEWEST_PREFETCHING_STEPS = 4,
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
        ElementwiseOperand *operand = &tiling->operands[i];
        int64_t *access = &operand->access;
        *access = *access ? *access : choose_access(view, i < tiling->input_count, grain);
        if (*access == ACCESS_REPEATED)
            tiling->reloads |= !view_is_one_row(view);
        if (*access == ACCESS_CYCLIC)
            operand->cycle = view_cycle(view);
        if (*access == ACCESS_TRANSPOSED) {
            operand->panel = scratch;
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
    if (!outputs_are_floats_of(plan, DTYPE_FLOAT) || plan->has_siblings)
        return false;
    if (bytes < STREAMING_BYTES / 8 || tiling->period < tiling->points)
        return false;
    for (int64_t i = tiling->input_count; i < tiling->operand_count; i++)
        if (tiling->operands[i].access != ACCESS_DIRECT)
            return false;

    // Several outputs are most often updates in place, whose lines are in the cache already.
    bool usual = bytes >= STREAMING_BYTES && plan->output_count == 1;
    return lowering_choose(lowering, "streaming_stores", usual, false, true);
}

// With many steps, the processor sees too few loads ahead to keep memory busy while it computes.
static int64_t choose_prefetch(Lowering *lowering, const ElementwisePlan *plan,
                               const ElementwiseTiling *tiling) {
    const Expression *expression = &plan->expression;
    if (plan->has_siblings || tiling->points < SHORTEST_PREFETCHING)
        return 0;
    if (expression->step_count - expression->input_count < FEWEST_PREFETCHING_STEPS)
        return 0;
    return lowering_choose(lowering, "prefetch_bytes", 1024, 0, 1024, 4096);
}

static void define_macros(Lowering *lowering, const ElementwiseTiling *tiling, int64_t grain) {
    lowering_define(lowering, "ELEMENTWISE_INPUTS", tiling->input_count);
    lowering_define(lowering, "ELEMENTWISE_OPERANDS", tiling->operand_count);
    for (int64_t i = 0; i < tiling->operand_count; i++) {
        const ElementwiseOperand *operand = &tiling->operands[i];
        lowering_define(lowering, "KERNEL_DOMAINS", 1 << domain_of(operand->place.element));
        lowering_define(lowering, "ELEMENTWISE_ACCESSES", 1 << operand->access);
    }

    bool has_tails = tiling->period % grain != 0;
    bool blocks_cut_rows =
        tiling->block_points < tiling->points && tiling->block_points % tiling->period != 0;
    lowering_define(lowering, "ELEMENTWISE_TAILS", has_tails);
    lowering_define(lowering, "ELEMENTWISE_CUTS_ROWS",
                    has_tails || tiling->longest_span < tiling->period || blocks_cut_rows);
}

static ElementwiseTiling tiling_of(const ElementwisePlan *plan, const Views *views) {
    ElementwiseTiling tiling = {.input_count = (int64_t)plan->input_count,
                                .operand_count = (int64_t)views->count,
                                .points = view_element_count(&plan->outputs[0]),
                                .nest = nest_of(&plan->outputs[0])};
    for (size_t i = 0; i < views->count; i++)
        tiling.operands[i].place = operand_of(views->items[i]);
    for (size_t i = 0; i < plan->input_count; i++)
        tiling.operands[i].access = plan->generated[i];
    return tiling;
}

static int64_t choose_block_points(Lowering *lowering, const ElementwiseTiling *tiling) {
    int64_t point_bytes = 0, grain = BLOCK_GRAIN;
    if (tiling->period % BLOCK_GRAIN == 0 && tiling->period <= LONGEST_WHOLE_ROW)
        grain = tiling->period;
    for (int64_t i = 0; i < tiling->operand_count; i++) {
        point_bytes += tiling->operands[i].place.element_size;
        if (tiling->operands[i].access == ACCESS_TRANSPOSED) // whole panels, in multiples of 64
            grain = BLOCK_GRAIN * tiling->nest.extent[tiling->nest.rank - 1];
    }
    return grain * lowering_items_per_block(lowering, divide_up(tiling->points, grain),
                                            grain * point_bytes);
}

// Drops the inputs that no output depends on, which are then never read.
static void plan_prune(ElementwisePlan *plan) {
    int kept[EXPRESSION_MOST_INPUTS];
    expression_prune(&plan->expression, kept);
    plan->input_count = (size_t)plan->expression.input_count;
    for (size_t i = 0; i < plan->input_count; i++) {
        plan->inputs[i] = plan->inputs[kept[i]];
        plan->generated[i] = plan->generated[kept[i]];
    }
}

// Leaves the expression empty unless this plan is the whole call, and is plain.
static void plan_express(const ElementwisePlan *plan, ExpressedCall *expressed) {
    if (plan->mixes_neighbours || plan->has_siblings)
        return;
    for (size_t i = 0; i < plan->input_count; i++)
        if (plan->generated[i])
            return;

    expressed->expression = plan->expression;
    memcpy(expressed->inputs, plan->inputs, plan->input_count * sizeof *plan->inputs);
    memcpy(expressed->outputs, plan->outputs, plan->output_count * sizeof *plan->outputs);
}

static void plan_tile(Lowering *lowering, ElementwisePlan *plan) {
    Views views = elementwise_views(plan);
    if (!plan->mixes_neighbours) // tensors that are permuted alike become contiguous
        axes_sort(&plan->outputs[0], views.items, views.count);
    views_simplify(&views);

    ElementwiseTiling tiling = tiling_of(plan, &views);
    int64_t grain = lowering->target->lanes * sharing_choose(lowering, plan);
    int64_t scratch = choose_spans(&views, grain, &tiling);
    tiling.block_points = choose_block_points(lowering, &tiling);
    define_macros(lowering, &tiling, grain);
    lowering_define(lowering, "ELEMENTWISE_STREAMS", choose_streaming(lowering, plan, &tiling));
    lowering_define(lowering, "ELEMENTWISE_PREFETCH", choose_prefetch(lowering, plan, &tiling));

    for (size_t i = 0; i < plan->input_count; i++) {
        lowering->elements |= 1U << plan->inputs[i].dtype; // the call may lack a generated one's
        if (tiling.operands[i].access == ACCESS_REPEATED)
            plan->expression.uniform_inputs |= 1U << i;
    }
    tiling.expression = lowering_add_expression(lowering, &plan->expression);
    lowering->operations += (double)tiling.points * (double)plan->output_count;
    lowering_add_part(lowering, "elementwise", &tiling, sizeof tiling,
                      divide_up(tiling.points, tiling.block_points), scratch);
}

void elementwise_add_part(Lowering *lowering, ElementwisePlan *plan) {
    assert(!plan->expression.overflowed);
    assert(plan->expression.output_count == (int)plan->output_count);
    plan_prune(plan);
    if (lowering->expressed) {
        plan_express(plan, lowering->expressed);
        return;
    }
    if (view_element_count(&plan->outputs[0]) == 0)
        return;

    for (size_t i = 0; i < plan->output_count; i++)
        expression_leave_cast_to_store(&plan->expression, (int)i, plan->outputs[i].dtype);
    expression_prune(&plan->expression, NULL);
    plan_tile(lowering, plan);
}
