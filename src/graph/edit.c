#include "graph/edit.h"

#include "graph/region.h"

#include <string.h>

// A long chain must not cost its length squared.
enum { LONGEST_JOINED_NAME = 16384 };

static const char *copy_string(Arena *arena, const char *string) {
    if (!string)
        return NULL;
    return *string ? arena_string(arena, string) : "";
}

static void own_tensor(Arena *arena, Tensor *tensor) {
    tensor->shape = integers_copy(arena, tensor->shape);
    tensor->origin_shape = integers_copy(arena, tensor->origin_shape);
    tensor->stride = integers_copy(arena, tensor->stride);
    tensor->constants = integers_copy(arena, tensor->constants);
    tensor->name = copy_string(arena, tensor->name);
    tensor->param_type = copy_string(arena, tensor->param_type);
}

static void own_attribute(Arena *arena, Attribute *attribute) {
    attribute->name = copy_string(arena, attribute->name);
    attribute->dtype = copy_string(arena, attribute->dtype);
    attribute->string = copy_string(arena, attribute->string);
    attribute->values = integers_copy(arena, attribute->values);
    attribute->row_sizes = integers_copy(arena, attribute->row_sizes);
}

Call call_copy_into(Arena *arena, const Call *call) {
    Call copy = *call;
    copy.arena = (Arena){0};
    copy.type = copy_string(arena, call->type);
    copy.impl_mode = copy_string(arena, call->impl_mode);
    copy.extra_params = copy_string(arena, call->extra_params);

    copy.slots = arena_copy(arena, call->slots, call_slot_count(call) * sizeof(Slot));
    for (Slot *slot = copy.slots; slot < copy.slots + call_slot_count(call); slot++)
        slot->tensors = arena_copy(arena, slot->tensors, slot->count * sizeof(Tensor));
    CALL_EACH_TENSOR (&copy, tensor)
        own_tensor(arena, tensor);

    copy.attributes =
        arena_copy(arena, call->attributes, call->attribute_count * sizeof(Attribute));
    for (size_t i = 0; i < copy.attribute_count; i++)
        own_attribute(arena, &copy.attributes[i]);
    return copy;
}

Call call_make(Arena *arena, const Call *model, const char *type, size_t input_count,
               size_t output_count) {
    Call call = *model;
    call.arena = (Arena){0};
    call.type = type;
    call.extra_params = NULL;
    call.attributes = NULL;
    call.attribute_count = 0;
    call.has_attributes = true;
    call.input_count = input_count;
    call.output_count = output_count;

    size_t count = call_slot_count(&call);
    Tensor *tensors = arena_allocate(arena, count, sizeof *tensors);
    call.slots = arena_allocate(arena, count, sizeof *call.slots);
    for (size_t i = 0; i < count; i++)
        call.slots[i] = (Slot){&tensors[i], 1};
    return call;
}

static void add_attribute(Arena *arena, Call *call, Attribute attribute) {
    Attribute *attributes = arena_allocate(arena, call->attribute_count + 1, sizeof *attributes);
    for (size_t i = 0; i < call->attribute_count; i++)
        attributes[i] = call->attributes[i];
    own_attribute(arena, &attribute);
    attributes[call->attribute_count++] = attribute;
    call->attributes = attributes;
    call->has_attributes = true;
}

void call_add_bool(Arena *arena, Call *call, const char *name, bool value) {
    int64_t number = value;
    add_attribute(arena, call, (Attribute){name, "bool", ATTRIBUTE_BOOL, .values = {&number, 1}});
}

void call_add_integer(Arena *arena, Call *call, const char *name, int64_t value) {
    add_attribute(arena, call, (Attribute){name, "int", ATTRIBUTE_INTEGER, .values = {&value, 1}});
}

void call_add_integers(Arena *arena, Call *call, const char *name, Integers values) {
    add_attribute(arena, call,
                  (Attribute){name, "list_int", ATTRIBUTE_INTEGER, .nesting = 1, .values = values});
}

void call_add_real(Arena *arena, Call *call, const char *name, double value) {
    int64_t bits = real_to_bits(value);
    add_attribute(arena, call, (Attribute){name, "double", ATTRIBUTE_DOUBLE, .values = {&bits, 1}});
}

void call_add_string(Arena *arena, Call *call, const char *name, const char *value) {
    add_attribute(arena, call, (Attribute){name, "str", ATTRIBUTE_STRING, .string = value});
}

// An axis of one element has no stride to speak of, so it gets that of a dense tensor.
static void normalise_strides(Arena *arena, Tensor *tensor) {
    if (tensor->stride.count == 0 || tensor->dtype == DTYPE_INT4)
        return;
    View view = region_of(tensor);
    if (view_is_dense_from(&view, 0)) {
        tensor->stride = (Integers){0};
        return;
    }

    int64_t inner = 1;
    for (int axis = view.rank - 1; axis >= 0; axis--) {
        if (view.shape[axis] == 1)
            view.stride[axis] = inner;
        inner = view.stride[axis] * view.shape[axis];
    }
    Integers stride = {view.stride, (size_t)view.rank};
    if (!integers_equal(stride, tensor->stride))
        tensor->stride = integers_copy(arena, stride);
}

void call_normalise(Arena *arena, Call *call) {
    bool has_views = false;
    for (size_t i = 0; i < call_slot_count(call); i++) {
        const Slot *slot = &call->slots[i];
        for (Tensor *tensor = slot->tensors; tensor < slot->tensors + slot->count; tensor++) {
            if (!tensor->present)
                continue;
            normalise_strides(arena, tensor);
            tensor->index = (int32_t)(i < call->input_count ? i : i - call->input_count);
            tensor->param_type = slot->is_list ? "dynamic" : "required";
            has_views |= tensor->stride.count > 0 || tensor->offset > 0;
        }
    }

    CALL_EACH_TENSOR (call, tensor) {
        tensor->has_offset = has_views && tensor->present;
        tensor->view = tensor->has_offset ? VIEW_TRUE : VIEW_UNSTATED;
    }
}

void tensor_set_view(Arena *arena, Tensor *tensor, const View *view) {
    if (!integers_equal(tensor->shape, view_shape(view))) {
        tensor->shape = integers_copy(arena, view_shape(view));
        if (format_is_plain(tensor->format))
            tensor->origin_shape = tensor->shape;
    }
    tensor->dtype = view->dtype;
    tensor->offset = view->offset;
    tensor->stride = (Integers){0};
    if (!view_is_dense_from(view, 0))
        tensor->stride = integers_copy(arena, (Integers){view->stride, (size_t)view->rank});
}

Tensor tensor_of_view(Arena *arena, const View *view) {
    Tensor tensor = {.present = true,
                     .format = FORMAT_ND,
                     .origin_format = FORMAT_ND,
                     .name = "",
                     .param_type = "required"};
    tensor_set_view(arena, &tensor, view);
    return tensor;
}

Tensor tensor_of_values(Arena *arena, Integers values) {
    View list = region_dense(DTYPE_INT64, (Integers){&(int64_t){(int64_t)values.count}, 1});
    Tensor tensor = tensor_of_view(arena, &list);
    tensor.value_depend = true;
    tensor.constants = integers_copy(arena, values);
    return tensor;
}

int graph_add_temporary(Graph *graph, const View *view, const char *name) {
    return graph_add_buffer(graph, BUFFER_TEMPORARY, region_range(view).end, name);
}

Place graph_add_place(Graph *graph, View view, const char *stem, const char *role) {
    char *name = string_format("%s.%s", stem, role);
    Place place = {graph_add_temporary(graph, &view, name), view};
    free(name);
    return place;
}

Node graph_make_step(Graph *graph, const Node *model, const char *type, const Place *inputs,
                     size_t input_count, const Place *output) {
    Arena *arena = &graph->arena;
    Node node = {.call = call_make(arena, &model->call, type, input_count, 1),
                 .buffers = arena_allocate(arena, input_count + 1, sizeof(int)),
                 .name = model->name};
    for (size_t i = 0; i <= input_count; i++) {
        const Place *place = i < input_count ? &inputs[i] : output;
        node.call.slots[i].tensors[0] = tensor_of_view(arena, &place->view);
        node.buffers[i] = place->buffer;
    }
    return node;
}

Node graph_make_copy(Graph *graph, const Node *model, int source, const View *from, int destination,
                     const View *to) {
    return graph_make_step(graph, model, "TensorMove", &(Place){source, *from}, 1,
                           &(Place){destination, *to});
}

const char *graph_join_names(Graph *graph, const char *a, const char *b) {
    if (string_ends_with(a, "+..."))
        return a;

    Text joined = {0};
    text_format(&joined, "%s+%s", a, strlen(a) + strlen(b) < LONGEST_JOINED_NAME ? b : "...");
    const char *name = arena_string(&graph->arena, joined.bytes);
    text_free(&joined);
    return name;
}
