#include "ops/reduction/sweep.h"

#include <assert.h>

// Steps that are summed naively. In a wide tile each step is also a run of memory of its own, and
// processors prefetch only so many.
enum { SEGMENT_STEPS = 256, WIDE_SEGMENT_STEPS = 8 };

// The kept axes, or the reduced ones, of all the views.
typedef struct {
    View views[SWEEP_MOST_VIEWS];
    Axis innermost[SWEEP_MOST_VIEWS];
} Group;

bool sweep_align_result(Lowering *lowering, View *result, const View *x, Axes reduced,
                        bool keep_dims) {
    View expected = view_axes(x, 0, 0), aligned = view_axes(result, 0, 0);
    for (int axis = 0; axis < x->rank; axis++) {
        bool kept = !(reduced >> axis & 1);
        axes_append(&aligned, x->shape[axis], kept ? result->stride[expected.rank] : 0);
        if (kept || keep_dims)
            axes_append(&expected, kept ? x->shape[axis] : 1, 0);
    }
    if (!view_expect_shape(lowering, result, view_shape(&expected)))
        return false;
    *result = aligned;
    return true;
}

bool sweep_read_input(Lowering *lowering, View *x) {
    if (!lowering->prologue)
        return view_input(lowering, 0, VIEW_FLOATS, x);

    Dtype given = lowering->prologue->outputs[0].dtype;
    if (domain_of(given) != DOMAIN_FLOAT)
        return lowering_unsupported(
            lowering, "the prologue gives %s, not float, float16 or bfloat16", dtype_name(given));
    return view_input(lowering, 0, VIEW_REQUIRED, x);
}

bool sweep_read_output(Lowering *lowering, View *y) {
    return view_output(lowering, 0, lowering->epilogue ? VIEW_REQUIRED : VIEW_FLOATS, y);
}

ExpressionHandle sweep_add_expression(Lowering *lowering, const Expression *expression) {
    lowering_define(lowering, "EXPRESSION_BATCH", 2);
    return lowering_add_expression(lowering, expression);
}

// Returns the place among the stages' operands that views[0] would have.
static int64_t add_staged_views(Lowering *lowering, SweepRequest *request, const View *views,
                                int first, int end) {
    int64_t place = (int64_t)request->staged - first;
    for (int i = first; i < end; i++, request->staged++) {
        assert(request->count < SWEEP_MOST_VIEWS);
        request->views[request->count++] = views[i];
        lowering_define(lowering, "KERNEL_DOMAINS", 1 << domain_of(views[i].dtype));
    }
    return place;
}

void sweep_add_stage(Lowering *lowering, SweepRequest *request, int which,
                     const ExpressedCall *call, SweepStages *stages) {
    bool ends = which == SWEEP_EPILOGUE;
    Expression expression = call->expression;
    // An interleaved store takes only floats.
    for (int i = !ends; i < expression.output_count; i++) {
        const Step *last = &expression.steps[expression.outputs[i]];
        if (last->primitive == PRIMITIVE_CAST &&
            expression_domain(&expression, last->operands[0]) == DOMAIN_FLOAT)
            expression_leave_cast_to_store(&expression, i, call->outputs[i].dtype);
    }
    expression_prune(&expression, NULL);

    SweepStage *stage = ends ? &stages->epilogue : &stages->prologue;
    stage->inputs = add_staged_views(lowering, request, call->inputs, ends, expression.input_count);
    stage->outputs =
        add_staged_views(lowering, request, call->outputs, !ends, expression.output_count);
    stage->expression = sweep_add_expression(lowering, &expression);
    request->stages |= which;
}

static void group_fill(Group *group, const SweepRequest *request, Axes axes) {
    View *views[SWEEP_MOST_VIEWS] = {group->views};
    for (size_t i = 0; i < request->count; i++) {
        group->views[i] = axes_select(&request->views[i], axes);
        group->innermost[i] = (Axis){1, 0};
        views[i] = &group->views[i];
    }
    axes_simplify(views, request->count);
}

static void group_take_innermost(Group *group, size_t count) {
    for (size_t i = 0; i < count; i++)
        group->innermost[i] = axes_take(&group->views[i], group->views[i].rank - 1);
}

// An estimate of the cost of an element, with the lanes on this view's innermost axis.
static double lane_cost(const View *view, int64_t lanes) {
    if (view->rank == 0)
        return 1e9;
    int64_t extent = MAX(view->shape[view->rank - 1], 1);
    double step = view->stride[view->rank - 1] == 1 ? 1 : 2 + (double)MIN(extent, lanes) / 2;
    return step * (double)divide_up(extent, lanes) / (double)extent;
}

// Floats of any size are held as float.
static int64_t step_lanes(const Lowering *lowering, Dtype dtype) {
    int size = dtype_is_float(dtype) ? MAX(dtype_size(dtype), 4) : dtype_size(dtype);
    return 2 * 4 * lowering->target->lanes / size;
}

static void plan_steps(Lowering *lowering, const SweepRequest *request, Sweep *sweep,
                       int64_t length) {
    bool across = sweep->features & SWEEP_ACROSS;
    sweep->tail = (across ? sweep->width : length) % sweep->lanes;
    sweep->run_steps = across ? length : divide_up(length, sweep->lanes);
    sweep->segment_steps = SEGMENT_STEPS;
    sweep->tile_width = across ? sweep->lanes : 1;
    if (across && request->wide_tiles && sweep->width > sweep->lanes) {
        sweep->tile_width = lowering_choose(lowering, "tile_width", 1024, 256, 1024, 4096);
        sweep->segment_steps =
            lowering_choose(lowering, "segment_steps", WIDE_SEGMENT_STEPS, 4, 8, 16, 32);
    }
    sweep->tiles = divide_up(sweep->width, sweep->tile_width);
    sweep->run_segments = MAX(divide_up(sweep->run_steps, sweep->segment_steps), 1);
    sweep->features |= sweep->tail ? SWEEP_TAIL : 0;
    sweep->features |= sweep->runs * sweep->run_segments > 1 ? SWEEP_SEGMENTS : 0;
}

static void plan_operands(const SweepRequest *request, Group *kept, const Group *reduced,
                          Sweep *sweep, SweepOperand *operands, SweepStages *stages) {
    size_t own = request->count - request->staged;
    bool across = sweep->features & SWEEP_ACROSS, interleaved = !request->needs_order;
    for (size_t i = 0; i < request->count; i++) {
        View *view = &kept->views[i];
        for (int axis = 0; axis < reduced->views[i].rank; axis++)
            axes_append(view, reduced->views[i].shape[axis], reduced->views[i].stride[axis]);
        int64_t stride = reduced->innermost[i].stride;
        SweepOperand *operand = i < own ? &operands[i] : &stages->operands[i - own];
        *operand = (SweepOperand){operand_of(view), across ? kept->innermost[i].stride : stride,
                                  across ? stride : stride * sweep->lanes};

        // A prologue loads x itself. What the family then holds is floats.
        if (i == 0 && request->stages & SWEEP_PROLOGUE) {
            if (domain_of(view->dtype) != DOMAIN_FLOAT)
                operand->run.element = ELEMENT_FLOAT;
            continue;
        }
        if (!view->tensor || (i < own && !across && request->results >> i & 1))
            continue;
        if (i >= own && operand->lane_stride == 0) {
            interleaved &= view->dtype != DTYPE_DOUBLE; // whose NaNs keep their payloads
            continue;
        }
        sweep->features |= operand->lane_stride != 1 ? SWEEP_STRIDED : 0;
        interleaved &=
            view->dtype == DTYPE_BFLOAT16 || (i > 0 && i < own && view->dtype == DTYPE_INT8);
    }
    sweep->features |= interleaved ? SWEEP_INTERLEAVED : 0;
    sweep->nest = nest_of(&kept->views[0]);
    sweep->features |= sweep->nest.rank > 1 ? SWEEP_NESTED : 0;
}

// Each block has a start-up cost, so x alone sizes them. The other streams only count towards a
// second block, for a second thread.
static void plan_blocks(Lowering *lowering, const SweepRequest *request, const Group *reduced,
                        Sweep *sweep, int64_t item_points) {
    int64_t own = dtype_size(request->views[0].dtype), all = own, items = sweep->items;
    if (request->stages & SWEEP_PROLOGUE)
        all = 0; // x is among its views
    for (size_t i = 1; i < request->count; i++)
        if (request->views[i].tensor && reduced->innermost[i].stride != 0)
            all += dtype_size(request->views[i].dtype);
    sweep->items_per_block = lowering_items_per_block(lowering, items, item_points * own);
    if (lowering_items_per_block(lowering, items, item_points * all) < items)
        sweep->items_per_block = MIN(sweep->items_per_block, divide_up(items, 2));
}

int64_t sweep_plan(Lowering *lowering, const SweepRequest *request, Sweep *sweep,
                   SweepOperand *operands, SweepStages *stages) {
    Group kept = {0}, reduced = {0};
    group_fill(&kept, request, ~request->reduced);
    group_fill(&reduced, request, request->reduced);
    const View *x = &request->views[0];
    int64_t length = view_element_count(&reduced.views[0]);
    Dtype held = x->dtype;
    if (request->stages & SWEEP_PROLOGUE && domain_of(held) != DOMAIN_FLOAT) {
        held = DTYPE_FLOAT;
        lowering->elements |= 1U << DTYPE_FLOAT;
    }
    *sweep = (Sweep){.lanes = step_lanes(lowering, held)};
    bool cheaper_across =
        lane_cost(&kept.views[0], sweep->lanes) < lane_cost(&reduced.views[0], sweep->lanes);
    if (request->must_cross || (request->may_cross && cheaper_across)) {
        sweep->features = SWEEP_ACROSS;
        group_take_innermost(&kept, request->count);
    }
    group_take_innermost(&reduced, request->count);
    for (size_t i = 0; length == 0 && i < request->count; i++)
        reduced.views[i].rank = 0; // one run of no steps, since a nest cannot be empty
    sweep->width = kept.innermost[0].extent;
    sweep->runs = view_element_count(&reduced.views[0]);
    plan_steps(lowering, request, sweep, length / sweep->runs);
    sweep->items = view_element_count(&kept.views[0]) * sweep->tiles;
    plan_blocks(lowering, request, &reduced, sweep, length * MIN(sweep->width, sweep->tile_width));
    plan_operands(request, &kept, &reduced, sweep, operands, stages);
    lowering_define(lowering, "SWEEP_FEATURES", sweep->features);
    lowering_define(lowering, "SWEEP_LACKS", ~sweep->features & SWEEP_EVERY_FEATURE);
    return divide_up(sweep->items, sweep->items_per_block);
}
