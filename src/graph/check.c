#include "graph/check.h"

#include "graph/region.h"
#include "graph/traits.h"

#include <inttypes.h>

#define refuse(error, ...) error_set(error, ERROR_INVALID, __VA_ARGS__)

// Past these a read gets the benefit of the doubt, which keeps the check linear.
enum { MOST_WRITES = 32, MOST_COMPARISONS = 512 };

// What the calls so far have written of one buffer.
typedef struct {
    ARRAY(const Tensor *) writes; // the first MOST_WRITES + 1
    ByteRange hull;               // of all
    bool is_whole;                // one of them filled the buffer
} Written;

static void written_add(Written *written, const Tensor *tensor, int64_t size) {
    View view = region_of(tensor);
    ByteRange range = region_range(&view);
    if (range.end == 0 || written->is_whole)
        return;
    written->is_whole = range.first == 0 && range.end == size && region_is_solid(&view);
    if (written->is_whole)
        return;

    written->hull = ranges_join(written->hull, range);
    if (written->writes.count <= MOST_WRITES)
        ARRAY_PUSH(&written->writes, tensor);
}

static int widest_axis(const View *view) {
    int widest = -1;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] > 1 && (widest < 0 || view->stride[axis] > view->stride[widest]))
            widest = axis;
    return widest;
}

// Halves the view until each piece lies within a write, or one touches none.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the element count has bits
static bool written_may_cover(const Written *written, View view, int *comparisons) {
    bool is_touched = false;
    for (size_t i = 0; i < written->writes.count; i++) {
        View write = region_of(written->writes.items[i]);
        if (++*comparisons > MOST_COMPARISONS || region_contains(&write, &view))
            return true;
        is_touched = is_touched || regions_may_overlap(&write, &view);
    }
    int axis = widest_axis(&view);
    if (!is_touched || axis < 0)
        return is_touched;

    View rest = view;
    view.shape[axis] /= 2;
    rest.shape[axis] -= view.shape[axis];
    rest.offset += view.shape[axis] * view.stride[axis];
    return written_may_cover(written, view, comparisons) &&
           written_may_cover(written, rest, comparisons);
}

static bool written_may_hold(const Written *written, const View *view) {
    ByteRange range = region_range(view);
    if (written->is_whole || range.end == 0)
        return true;
    if (range.first < written->hull.first || range.end > written->hull.end)
        return false;
    int comparisons = 0;
    return written->writes.count > MOST_WRITES || written_may_cover(written, *view, &comparisons);
}

static bool has_negative(Integers integers) {
    for (size_t i = 0; i < integers.count; i++)
        if (integers.items[i] < 0)
            return true;
    return false;
}

static bool check_tensor(const Graph *graph, const Tensor *tensor, int buffer, bool is_input,
                         Error *error) {
    if (!tensor->present)
        return true;
    if (tensor->offset < 0 || has_negative(tensor->shape) || has_negative(tensor->stride))
        return refuse(error, "a dim, a stride or the offset is negative");
    if (buffer == NO_BUFFER) {
        if (is_input && tensor->value_depend && !tensor->no_constants)
            return true;
        return refuse(error, "it has no buffer");
    }

    if (buffer < 0 || (size_t)buffer >= graph->buffers.count)
        return refuse(error, "there is no buffer %d", buffer);
    if (dtype_size(tensor->dtype) == 0 && tensor->dtype != DTYPE_INT4)
        return error_set(error, ERROR_UNSUPPORTED, "a buffer cannot hold %s",
                         dtype_name(tensor->dtype));
    return true;
}

// Such as "output 0". Tensors are counted as the user gave them, with lists flattened.
static bool blame_tensor(const Node *node, int argument, Error *error) {
    int inputs = node_argument(node, node->call.input_count);
    if (argument < inputs)
        return error_at(error, "input %d", argument);
    return error_at(error, "output %d", argument - inputs);
}

static bool check_call(const Graph *graph, const Node *node, const Target *target, Error *error) {
    int argument = 0, inputs = node_argument(node, node->call.input_count);
    CALL_EACH_TENSOR (&node->call, tensor) {
        if (!check_tensor(graph, tensor, node->buffers[argument], argument < inputs, error))
            return blame_tensor(node, argument, error);
        argument++;
    }

    Lowering lowering;
    bool lowers = lowering_run(&lowering, &node->call, target, NULL, error);
    lowering_free(&lowering);
    return lowers;
}

static bool check_access(const Buffer *buffer, const Written *written, const Access *access,
                         Error *error) {
    View view = region_of(access->tensor);
    int64_t end = region_range(&view).end;
    const char *kind = buffer_kind_name(buffer->kind);
    if (end > buffer->size)
        return refuse(error, "it needs %" PRId64 " bytes of the %s %.100s, which has %" PRId64, end,
                      kind, buffer->name, buffer->size);

    if (access->writes && (buffer->kind == BUFFER_INPUT || buffer->kind == BUFFER_CONSTANT))
        return refuse(error, "it writes to the %s %.100s; make that buffer a state", kind,
                      buffer->name);
    if (access->writes && region_overlaps_itself(&view))
        return refuse(error, "it is written, but its elements overlap");

    bool starts_empty = buffer->kind == BUFFER_TEMPORARY || buffer->kind == BUFFER_OUTPUT;
    if (access->reads && starts_empty && !written_may_hold(written, &view))
        return refuse(error, "it reads elements of the %s %.100s that no earlier call wrote", kind,
                      buffer->name);
    return true;
}

static bool check_overlaps(const Graph *graph, const Node *node, const Access *write,
                           Error *error) {
    NODE_EACH_ACCESS (node, other) {
        if (other.buffer != write->buffer || other.argument == write->argument)
            continue;
        if (!other.reads && !other.writes)
            continue;
        if (!accesses_may_overlap(graph, write, &other))
            continue;

        const char *name = graph->buffers.items[write->buffer].name;
        if (other.writes)
            return refuse(error, "it overlaps another result in %.100s", name);
        if (!node_works_in_place(node, &other, write))
            return refuse(error,
                          "it overlaps input %d in %.100s, and would overwrite elements that are "
                          "still to be read; write to another buffer",
                          other.argument, name);
    }
    return true;
}

static bool check_node(const Graph *graph, const Node *node, const Target *target, Written *written,
                       Error *error) {
    if (!check_call(graph, node, target, error))
        return false;
    NODE_EACH_ACCESS (node, access) {
        const Buffer *buffer = &graph->buffers.items[access.buffer];
        if (!check_access(buffer, &written[access.buffer], &access, error))
            return blame_tensor(node, access.argument, error);
    }

    NODE_EACH_ACCESS (node, access) {
        if (!access.writes)
            continue;
        if (!check_overlaps(graph, node, &access, error))
            return blame_tensor(node, access.argument, error);
        written_add(&written[access.buffer], access.tensor,
                    graph->buffers.items[access.buffer].size);
    }
    return true;
}

bool graph_check(const Graph *graph, const Target *target, Error *error) {
    Written *written = memory_allocate(graph->buffers.count + 1, sizeof *written);
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < graph->nodes.count; i++) {
        const Node *node = &graph->nodes.items[i];
        if (!check_node(graph, node, target, written, error))
            is_sound = error_at(error, "call %zu, %.100s (%s)", i, node->name, node->call.type);
    }

    for (size_t i = 0; i < graph->buffers.count; i++)
        free((void *)written[i].writes.items);
    free(written);
    return is_sound;
}
