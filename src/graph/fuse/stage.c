#include "graph/fuse/stage.h"

#include "graph/access.h"
#include "graph/region.h"

#include <string.h>

Stage *stage_create(const Expression *expression, const Port inputs[], const Port outputs[]) {
    size_t input_count = (size_t)expression->input_count;
    size_t output_count = (size_t)expression->output_count;
    Stage *stage = memory_allocate(1, sizeof(Stage) + (input_count + output_count) * sizeof(Port));
    stage->expression = *expression;
    memcpy(stage->ports, inputs, input_count * sizeof(Port));
    memcpy(stage->ports + input_count, outputs, output_count * sizeof(Port));
    return stage;
}

Stage *stage_copy(const Stage *stage) {
    return stage_create(&stage->expression, stage->ports, stage_outputs(stage));
}

int stage_port_count(const Stage *stage) {
    return stage->expression.input_count + stage->expression.output_count;
}

const Port *stage_outputs(const Stage *stage) {
    return stage->ports + stage->expression.input_count;
}

int64_t stage_element_count(const Stage *stage) {
    return view_element_count(&stage->ports[0].view);
}

int stage_anchor_port(const Stage *stage) {
    for (int i = 0; i < stage_port_count(stage); i++)
        if (stage->ports[i].buffer == NO_BUFFER)
            return i;
    return -1;
}

bool ports_may_overlap(const Graph *graph, const Port *a, const Port *b) {
    if (a->buffer == NO_BUFFER || b->buffer == NO_BUFFER)
        return false;
    if (a->buffer == b->buffer)
        return regions_may_overlap(&a->view, &b->view);
    return graph_hazard_class(graph, a->buffer) == graph_hazard_class(graph, b->buffer);
}

bool ports_agree(const Port *a, const Port *b) {
    if (a->buffer != b->buffer || a->view.dtype != b->view.dtype)
        return false;
    return regions_coincide(&a->view, &b->view);
}

static void swap_axes(Stage *stage, int a, int b) {
    for (int i = 0; i < stage_port_count(stage); i++) {
        View *view = &stage->ports[i].view;
        SWAP(view->shape[a], view->shape[b]);
        SWAP(view->stride[a], view->stride[b]);
    }
}

void stage_simplify(Stage *stage) {
    const View *first = &stage_outputs(stage)->view;
    for (int axis = 1; axis < first->rank; axis++)
        for (int at = axis; at > 0 && first->stride[at - 1] < first->stride[at]; at--)
            swap_axes(stage, at - 1, at);

    View *views[STAGE_MOST_PORTS];
    for (int i = 0; i < stage_port_count(stage); i++)
        views[i] = &stage->ports[i].view;
    views_merge_axes(views, (size_t)stage_port_count(stage));
}

static void split_axis(View *view, int axis, int64_t inner) {
    for (int moved = view->rank++; moved > axis; moved--) {
        view->shape[moved] = view->shape[moved - 1];
        view->stride[moved] = view->stride[moved - 1];
    }
    view->shape[axis] /= inner;
    view->stride[axis] *= inner;
    view->shape[axis + 1] = inner;
}

// How many steps of this length fit in the axis of `view` that they move along; 0 if there is none.
static int64_t steps_along(const View *view, int64_t step) {
    int64_t widest = 0, steps = 0;
    for (int axis = 0; axis < view->rank; axis++) {
        if (view->stride[axis] > step || view->stride[axis] <= widest)
            continue;
        widest = view->stride[axis];
        steps = view->shape[axis] * widest / step;
    }
    return steps;
}

void stage_split_axes(Stage *stage, int port, const View *other) {
    const View *view = &stage->ports[port].view;
    for (int axis = 0; axis < view->rank && view->rank < CALL_HIGHEST_RANK;) {
        int64_t inner = steps_along(other, view->stride[axis]);
        if (inner < 2 || inner >= view->shape[axis] || view->shape[axis] % inner != 0) {
            axis++;
            continue;
        }
        for (int i = 0; i < stage_port_count(stage); i++)
            split_axis(&stage->ports[i].view, axis, inner);
    }
}

bool stage_reshape(Stage *stage, int port, const View *frame) {
    View views[STAGE_MOST_PORTS];
    for (int i = 0; i < stage_port_count(stage); i++)
        if (!region_translate(frame, &stage->ports[port].view, &stage->ports[i].view, &views[i]))
            return false;

    for (int i = 0; i < stage_port_count(stage); i++) {
        views[i].tensor = stage->ports[i].view.tensor;
        stage->ports[i].view = views[i];
    }
    return true;
}

// What is at `place`, once `first` has moved to the front.
static int former_place(int place, int first) {
    if (place == 0)
        return first;
    return place - (place <= first);
}

Stage *stage_reordered(const Stage *stage, int input, int output) {
    const Expression *before = &stage->expression;
    Expression after = {0};
    Port inputs[EXPRESSION_MOST_INPUTS], outputs[EXPRESSION_MOST_OUTPUTS];
    int arguments[EXPRESSION_MOST_INPUTS], results[EXPRESSION_MOST_OUTPUTS];

    for (int i = 0; i < before->input_count; i++) {
        int former = former_place(i, input);
        arguments[former] = expression_input(&after, before->inputs[former]);
        inputs[i] = stage->ports[former];
    }
    expression_append(&after, before, arguments, results);
    for (int i = 0; i < before->output_count; i++) {
        int former = former_place(i, output);
        expression_output(&after, results[former]);
        outputs[i] = stage_outputs(stage)[former];
    }
    return stage_create(&after, inputs, outputs);
}
