#include "graph/trail.h"

#include "base/json_writer.h"
#include "graph/access.h"
#include "graph/region.h"

#include <assert.h>

struct Move {
    Place from, to;
    int voided;
};

void trail_add(Graph *graph, const Place *from, const Place *to, int voided) {
    assert(view_element_count(&from->view) == view_element_count(&to->view));
    ARRAY_PUSH(&graph->moves, (struct Move){*from, *to, voided});
}

static void write_place(JsonWriter *writer, const char *name, const Place *place) {
    const View *view = &place->view;
    json_open_object(writer, name);
    json_write_integer(writer, "buffer", place->buffer);
    json_write_integer(writer, "width", dtype_size(view->dtype));
    json_write_integer(writer, "offset", view->offset);
    json_write_integers(writer, "shape", view->shape, (size_t)view->rank);
    json_write_integers(writer, "stride", view->stride, (size_t)view->rank);
    json_close_object(writer);
}

// Its place among the outputs of the call's tensor dump, which has only the tensors that are
// present, and gives a call that has no outputs its inputs as such.
static int64_t dumped_index(const Node *node, const Access *write) {
    int first = node->call.output_count > 0 ? node_argument(node, node->call.input_count) : 0;
    int64_t index = 0;
    for (int argument = first; argument < write->argument; argument++)
        index += node_tensor(node, argument)->present;
    return index;
}

static void write_overwriters(JsonWriter *writer, const Graph *graph, size_t index,
                              const Access *write) {
    json_open_array(writer, "overwritten_by");
    for (size_t i = index + 1; i < graph->nodes.count; i++) {
        const Node *later = &graph->nodes.items[i];
        NODE_EACH_ACCESS (later, access) {
            if (!access.writes || access.buffer != write->buffer)
                continue;
            int64_t which[] = {(int64_t)(i - graph->constant_count), dumped_index(later, &access)};
            if (accesses_may_overlap(graph, write, &access))
                json_write_integers(writer, NULL, which, COUNT_OF(which));
        }
    }
    json_close_array(writer);
}

static void write_call(JsonWriter *writer, const Graph *graph, size_t index) {
    const Node *node = &graph->nodes.items[index];
    json_open_object(writer, NULL);
    json_write_string(writer, "name", node->name);

    json_open_array(writer, "reads");
    NODE_EACH_ACCESS (node, access)
        if (access.reads)
            json_write_integer(writer, NULL, access.buffer);
    json_close_array(writer);

    json_open_array(writer, "outputs");
    NODE_EACH_ACCESS (node, access) {
        if (!access.writes)
            continue;
        json_open_object(writer, NULL);
        json_write_integer(writer, "index", dumped_index(node, &access));
        write_place(writer, "place", &(Place){access.buffer, region_of(access.tensor)});
        write_overwriters(writer, graph, index, &access);
        json_close_object(writer);
    }
    json_close_array(writer);
    json_close_object(writer);
}

void trail_describe(const Graph *graph, Text *text) {
    JsonWriter writer = {text, .compact = true};
    json_open_object(&writer, NULL);

    json_open_array(&writer, "moves");
    for (size_t i = 0; i < graph->moves.count; i++) {
        const struct Move *move = &graph->moves.items[i];
        json_open_object(&writer, NULL);
        write_place(&writer, "from", &move->from);
        write_place(&writer, "to", &move->to);
        json_write_integer(&writer, "voided", move->voided);
        json_close_object(&writer);
    }
    json_close_array(&writer);

    json_open_array(&writer, "calls");
    for (size_t i = graph->constant_count; i < graph->nodes.count; i++)
        write_call(&writer, graph, i);
    json_close_array(&writer);
    json_close_object(&writer);
}
