#include "graph/fuse/compose.h"

#include "graph/fuse/cost.h"
#include "graph/region.h"

enum { NOT_LINKED = -1 };

typedef struct {
    const Stage *producer;
    Stage *consumer;                   // a copy, whose axes are split
    int links[EXPRESSION_MOST_INPUTS]; // for each input of the consumer, the output that it reads
    int first_link;                    // such an input

    // The result so far.
    Expression expression;
    Port inputs[EXPRESSION_MOST_INPUTS], outputs[EXPRESSION_MOST_OUTPUTS];
    int input_steps[EXPRESSION_MOST_INPUTS];
} Composer;

// Fails unless each input reads one output or none, and some input reads one.
static bool find_links(Composer *composer, const Graph *graph) {
    const Port *outputs = stage_outputs(composer->producer);
    composer->first_link = NOT_LINKED;
    for (int i = composer->consumer->expression.input_count - 1; i >= 0; i--) {
        const Port *input = &composer->consumer->ports[i];
        composer->links[i] = NOT_LINKED;
        for (int j = 0; j < composer->producer->expression.output_count; j++) {
            if (!ports_may_overlap(graph, input, &outputs[j]))
                continue;
            if (input->buffer != outputs[j].buffer || input->view.dtype != outputs[j].view.dtype)
                return false;
            if (composer->links[i] != NOT_LINKED)
                return false;
            composer->links[i] = j;
            composer->first_link = i;
        }
    }
    return composer->first_link != NOT_LINKED;
}

static const View *written_view(const Composer *composer, int link) {
    return &stage_outputs(composer->producer)[composer->links[link]].view;
}

static void find_common_shape(Composer *composer) {
    for (int i = 0; i < composer->consumer->expression.input_count; i++)
        if (composer->links[i] != NOT_LINKED)
            stage_split_axes(composer->consumer, i, written_view(composer, i));
}

// Turns a view that has the producer's shape into what the consumer reaches through this input.
static bool carry_over(const Composer *composer, int link, View *view) {
    View carried;
    if (!region_translate(&composer->consumer->ports[link].view, written_view(composer, link), view,
                          &carried))
        return false;
    carried.tensor = view->tensor;
    *view = carried;
    return true;
}

// How many copies of the producer the consumer needs; 0 if it reads more than the producer writes.
// `once` says that it reads each of the producer's indices just once.
static int count_copies(const Composer *composer, bool *once) {
    View indices[EXPRESSION_MOST_INPUTS];
    int count = 0;
    for (int i = 0; i < composer->consumer->expression.input_count; i++) {
        if (composer->links[i] == NOT_LINKED)
            continue;
        indices[count] = region_dense(DTYPE_INT8, view_shape(written_view(composer, i)));
        if (!carry_over(composer, i, &indices[count]))
            return 0;

        int same = 0;
        while (same < count && !regions_coincide(&indices[same], &indices[count]))
            same++;
        count += same == count;
    }

    bool same_size =
        stage_element_count(composer->producer) == stage_element_count(composer->consumer);
    *once = count == 1 && same_size && region_is_nested(&indices[0]);
    return count;
}

static int add_input(Composer *composer, const Port *port) {
    int count = composer->expression.input_count;
    for (int i = 0; i < count; i++)
        if (ports_agree(&composer->inputs[i], port))
            return composer->input_steps[i];

    int step = expression_input(&composer->expression, port->view.dtype);
    if (!composer->expression.overflowed) {
        composer->inputs[count] = *port;
        composer->input_steps[count] = step;
    }
    return step;
}

static void add_output(Composer *composer, const Port *port, int step) {
    int count = composer->expression.output_count;
    expression_output(&composer->expression, step);
    if (!composer->expression.overflowed)
        composer->outputs[count] = *port;
}

// Equal steps are shared, so a second copy at the same indices adds nothing.
static bool add_producer(Composer *composer, int link, int results[]) {
    int arguments[EXPRESSION_MOST_INPUTS];
    for (int i = 0; i < composer->producer->expression.input_count; i++) {
        Port port = composer->producer->ports[i];
        if (!carry_over(composer, link, &port.view))
            return false;
        arguments[i] = add_input(composer, &port);
    }
    if (composer->expression.overflowed)
        return false;

    expression_append(&composer->expression, &composer->producer->expression, arguments, results);
    return !composer->expression.overflowed;
}

static bool add_consumer(Composer *composer) {
    const Stage *consumer = composer->consumer;
    int arguments[EXPRESSION_MOST_INPUTS], results[EXPRESSION_MOST_OUTPUTS];
    for (int i = 0; i < consumer->expression.input_count; i++) {
        if (composer->links[i] == NOT_LINKED)
            arguments[i] = add_input(composer, &consumer->ports[i]);
        else if (add_producer(composer, i, results))
            arguments[i] = results[composer->links[i]];
        else
            return false;
    }
    if (composer->expression.overflowed)
        return false;

    expression_append(&composer->expression, &consumer->expression, arguments, results);
    for (int i = 0; i < consumer->expression.output_count; i++)
        add_output(composer, &stage_outputs(consumer)[i], results[i]);
    return !composer->expression.overflowed;
}

static bool add_kept_outputs(Composer *composer, const bool kept[]) {
    int results[EXPRESSION_MOST_OUTPUTS];
    if (!add_producer(composer, composer->first_link, results))
        return false;

    for (int i = 0; i < composer->producer->expression.output_count; i++) {
        if (!kept[i])
            continue;
        Port port = stage_outputs(composer->producer)[i];
        if (!carry_over(composer, composer->first_link, &port.view))
            return false;
        add_output(composer, &port, results[i]);
    }
    return !composer->expression.overflowed;
}

static bool must_run_once(const Stage *producer, const bool kept[]) {
    for (int i = 0; i < producer->expression.output_count; i++)
        if (kept[i])
            return true;
    return stage_anchor_port(producer) >= 0;
}

static Stage *compose(Composer *composer, const Graph *graph, const bool kept[]) {
    if (!find_links(composer, graph))
        return NULL;
    find_common_shape(composer);

    bool once = false;
    int copies = count_copies(composer, &once);
    if (copies == 0 || (!once && must_run_once(composer->producer, kept)))
        return NULL;
    if (!cost_allows_runs(composer->producer, copies * stage_element_count(composer->consumer)))
        return NULL;
    if (!add_consumer(composer) || !add_kept_outputs(composer, kept))
        return NULL;

    int former[EXPRESSION_MOST_INPUTS];
    expression_prune(&composer->expression, former);
    Port inputs[EXPRESSION_MOST_INPUTS];
    for (int i = 0; i < composer->expression.input_count; i++)
        inputs[i] = composer->inputs[former[i]];
    Stage *stage = stage_create(&composer->expression, inputs, composer->outputs);
    stage_simplify(stage);
    return stage;
}

Stage *stage_compose(const Graph *graph, const Stage *producer, const Stage *consumer,
                     const bool kept[]) {
    Stage *first = stage_copy(producer), *second = stage_copy(consumer);
    stage_simplify(first);
    stage_simplify(second);

    Composer composer = {first, stage_copy(second)};
    Stage *stage = compose(&composer, graph, kept);
    if (stage && !cost_allows_shape(stage, first, second)) {
        free(stage);
        stage = NULL;
    }

    free(first);
    free(second);
    free(composer.consumer);
    return stage;
}
