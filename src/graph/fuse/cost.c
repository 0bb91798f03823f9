#include "graph/fuse/cost.h"

#include "graph/traits.h"

// Work is counted in additions of one element.
enum {
    SLOW_STEP = 8,         // a division, a root or a transcendental function
    HIDDEN_WORK = 2,       // for each element: it hides behind the loads and stores
    WORK_OF_A_CALL = 8192, // what one more call and its barrier cost
    SLOW_ACCESS = 8,       // an element that is gathered or scattered by itself
};

enum { SHORTEST_ROW = 8 }; // below this, most of a vector's lanes are idle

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

static int stage_work(const Stage *stage) {
    int work = 0;
    for (int i = 0; i < stage->expression.step_count; i++)
        work += step_work(&stage->expression, &stage->expression.steps[i]);
    return work;
}

bool cost_allows_runs(const Stage *producer, int64_t runs) {
    int work = stage_work(producer);
    return work <= HIDDEN_WORK || runs - stage_element_count(producer) <= WORK_OF_A_CALL / work;
}

static bool is_small(const Stage *stage) {
    return stage_element_count(stage) <= WORK_OF_A_CALL / SLOW_ACCESS;
}

// How many of its tensors are neither contiguous nor repeated along this axis.
static int count_scattered(const Stage *stage, int axis) {
    int count = 0;
    for (int i = 0; axis >= 0 && i < stage_port_count(stage); i++)
        count += stage->ports[i].buffer != NO_BUFFER && stage->ports[i].view.stride[axis] > 1;
    return count;
}

static int last_axis(const Stage *stage) {
    return stage->ports[0].view.rank - 1;
}

static bool has_short_rows(const Stage *stage) {
    return last_axis(stage) > 0 && stage->ports[0].view.shape[last_axis(stage)] < SHORTEST_ROW;
}

bool cost_allows_shape(const Stage *composed, const Stage *producer, const Stage *consumer) {
    if (is_small(composed))
        return true;

    const Stage *parts[] = {producer, consumer};
    int scattered = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        bool is_shortened = has_short_rows(composed) && !has_short_rows(parts[i]);
        if (is_shortened && stage_work(parts[i]) >= SLOW_STEP)
            return false;
        scattered += count_scattered(parts[i], last_axis(parts[i]));
    }
    return count_scattered(composed, last_axis(composed)) <= scattered;
}

bool cost_allows_copy(const Stage *copy) {
    return is_small(copy) || count_scattered(copy, last_axis(copy)) == 0;
}

static int inner_axis(const View *own, bool follows_memory) {
    int inner = -1;
    for (int axis = 0; axis < own->rank; axis++) {
        if (own->shape[axis] == 1)
            continue;
        if (inner < 0 || !follows_memory || own->stride[axis] <= own->stride[inner])
            inner = axis;
    }
    return inner;
}

bool cost_allows_layouts(const Stage *stage, const Node *anchor, const View *own) {
    if (is_small(stage))
        return true;

    // An anchor walks its input in the order of memory, and its result along the last axis, unless
    // that is an image.
    bool is_input = stage->ports[stage_anchor_port(stage)].writes;
    int inner = inner_axis(own, is_input || node_is_convolution(anchor));

    // The anchor's own tensor is gone, so one other may be as scattered as that was.
    return count_scattered(stage, inner) <= (own->stride[inner] > 1);
}
