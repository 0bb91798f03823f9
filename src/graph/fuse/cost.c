#include "graph/fuse/cost.h"

// Work is counted in additions of one element.
enum {
    SLOW_STEP = 8,         // a division, a root or a transcendental function
    HIDDEN_WORK = 2,       // for each element: it hides behind the loads and stores
    WORK_OF_A_CALL = 8192, // what one more call and its barrier cost
    SLOW_ACCESS = 8,       // an element that is gathered or scattered by itself
};

static int step_work(const Expression *expression, const Step *step) {
    switch (step->primitive) {
    case PRIMITIVE_INPUT: return step->value > 0; // the first replaces the load of the result
    case PRIMITIVE_CONSTANT:
    case PRIMITIVE_SECOND: return 0;
    case PRIMITIVE_CAST: return step->dtype != expression_dtype(expression, step->operands[0]);
    case PRIMITIVE_DIVIDE:
    case PRIMITIVE_DIVIDE_DOWN:
    case PRIMITIVE_SQRT: return SLOW_STEP;
    default: return *primitive_find(step->primitive)->header ? SLOW_STEP : 1;
    }
}

bool cost_allows_runs(const Stage *producer, int64_t runs) {
    const Expression *expression = &producer->expression;
    int work = 0;
    for (int i = 0; i < expression->step_count; i++)
        work += step_work(expression, &expression->steps[i]);
    return work <= HIDDEN_WORK || runs - stage_element_count(producer) <= WORK_OF_A_CALL / work;
}

// An anchor walks its result along the last axis, and its input in the order of memory.
static int inner_axis(const View *own, bool is_input) {
    int inner = -1;
    for (int axis = 0; axis < own->rank; axis++) {
        if (own->shape[axis] == 1)
            continue;
        if (inner < 0 || !is_input || own->stride[axis] <= own->stride[inner])
            inner = axis;
    }
    return inner;
}

bool cost_allows_layouts(const Stage *stage, const View *own) {
    if (stage_element_count(stage) <= WORK_OF_A_CALL / SLOW_ACCESS)
        return true;

    // The anchor's own tensor is gone, so one other may be as awkward as that was.
    int inner = inner_axis(own, stage->ports[stage_anchor_port(stage)].writes);
    int awkward = 0;
    for (int i = 0; i < stage_port_count(stage); i++)
        if (stage->ports[i].buffer != NO_BUFFER && stage->ports[i].view.stride[inner] > 1)
            awkward++;
    return awkward <= (own->stride[inner] > 1);
}
