// Writing fused calls.
#include "ops/expression/codec.h"
#include "ops/fusion/fusion.h"

#include <assert.h>
#include <string.h>

static const char *string_copy_to(Arena *arena, const char *string) {
    return string ? arena_string(arena, string) : NULL;
}

// An axis with no stride is left to broadcast, and dense strides are left out, so that views of the
// same elements give the same tensor.
static Tensor tensor_of(Arena *arena, View view, bool broadcasts) {
    int64_t dense = 1;
    for (int axis = view.rank - 1; axis >= 0; axis--) {
        if (broadcasts && view.stride[axis] == 0 && view.shape[axis] > 1)
            view.shape[axis] = 1;
        if (view.shape[axis] == 1)
            view.stride[axis] = dense;
        dense *= MAX(view.shape[axis], 1);
    }

    Integers shape = integers_copy(arena, view_shape(&view));
    Tensor tensor = {.present = true,
                     .dtype = view.dtype,
                     .format = FORMAT_ND,
                     .origin_format = FORMAT_ND,
                     .shape = shape,
                     .origin_shape = shape,
                     .offset = view.offset,
                     .name = "",
                     .param_type = "required"};
    if (!view_is_dense_from(&view, 0))
        tensor.stride = integers_copy(arena, (Integers){view.stride, (size_t)view.rank});
    return tensor;
}

static Slot list_start(Arena *arena, size_t room) {
    return (Slot){arena_allocate(arena, room, sizeof(Tensor)), 0, true};
}

static void list_add(Arena *arena, Slot *list, const View *view, bool broadcasts) {
    Tensor tensor = tensor_of(arena, *view, broadcasts);
    tensor.param_type = "dynamic";
    list->tensors[list->count++] = tensor;
}

// Adds the views from `first` on.
static void lists_add(Call *fused, const ExpressedCall *expressed, int first) {
    Slot *inputs = fused->slots, *outputs = fused->slots + fused->input_count;
    for (int n = first; n < expressed->expression.input_count; n++)
        list_add(&fused->arena, inputs, &expressed->inputs[n], true);
    for (int n = first; n < expressed->expression.output_count; n++)
        list_add(&fused->arena, outputs, &expressed->outputs[n], false);
}

// With empty lists, and room for the anchor's slots.
static void slots_start(Call *fused, size_t input_count, size_t output_count, size_t stages) {
    Arena *arena = &fused->arena;
    fused->input_count = 1 + input_count;
    fused->output_count = 1 + output_count;
    fused->slots = arena_allocate(arena, call_slot_count(fused), sizeof *fused->slots);
    fused->slots[0] = list_start(arena, stages * EXPRESSION_MOST_INPUTS);
    fused->slots[fused->input_count] = list_start(arena, stages * EXPRESSION_MOST_OUTPUTS);
}

// Numbers the slots. As in CANN's keys, either every tensor states its strides or none does.
static void slots_finish(Call *fused) {
    bool has_views = !call_is_contiguous(fused);
    for (size_t n = 0; n < call_slot_count(fused); n++) {
        const Slot *slot = &fused->slots[n];
        for (Tensor *tensor = slot->tensors; tensor < slot->tensors + slot->count; tensor++) {
            if (!tensor->present)
                continue;
            tensor->index = (int32_t)(n < fused->input_count ? n : n - fused->input_count);
            tensor->has_offset = has_views;
            tensor->view = has_views ? VIEW_TRUE : VIEW_UNSTATED;
            if (!has_views)
                tensor->stride = (Integers){0};
        }
    }
}

static Attribute attribute_of(Arena *arena, const char *name, const ExpressedCall *expressed) {
    int64_t words[EXPRESSION_MOST_WORDS];
    Attribute attribute = {
        .name = name, .dtype = "list_int", .kind = ATTRIBUTE_INTEGER, .nesting = 1};
    if (expressed)
        attribute.values = integers_copy(arena, expression_encode(&expressed->expression, words));
    return attribute;
}

void fusion_build_elementwise(Call *fused, const ExpressedCall *expressed) {
    *fused = (Call){
        .type = FUSION_ELEMENTWISE, .attribute_count = 1, .has_attributes = true, .impl_mode = ""};
    slots_start(fused, 0, 0, 1);
    lists_add(fused, expressed, 0);
    slots_finish(fused);

    fused->attributes = arena_allocate(&fused->arena, 1, sizeof *fused->attributes);
    fused->attributes[0] = attribute_of(&fused->arena, "steps", expressed);
}

static Slot slot_copy(Arena *arena, Slot slot) {
    Tensor *tensors = arena_allocate(arena, slot.count, sizeof *tensors);
    for (size_t i = 0; i < slot.count; i++) {
        Tensor tensor = slot.tensors[i];
        tensor.shape = integers_copy(arena, tensor.shape);
        tensor.origin_shape = integers_copy(arena, tensor.origin_shape);
        tensor.stride = integers_copy(arena, tensor.stride);
        tensor.constants = integers_copy(arena, tensor.constants);
        tensor.name = string_copy_to(arena, tensor.name);
        tensor.param_type = string_copy_to(arena, tensor.param_type);
        tensors[i] = tensor;
    }
    slot.tensors = tensors;
    return slot;
}

static Attribute attribute_copy(Arena *arena, Attribute attribute) {
    attribute.name = string_copy_to(arena, attribute.name);
    attribute.dtype = string_copy_to(arena, attribute.dtype);
    attribute.values = integers_copy(arena, attribute.values);
    attribute.row_sizes = integers_copy(arena, attribute.row_sizes);
    attribute.string = string_copy_to(arena, attribute.string);
    return attribute;
}

static void anchored_fill_slots(Call *fused, const Call *anchor, const ExpressedCall *prologue,
                                const ExpressedCall *epilogue) {
    Arena *arena = &fused->arena;
    slots_start(fused, anchor->input_count, anchor->output_count, 2);
    Slot *inputs = fused->slots + 1, *outputs = fused->slots + fused->input_count + 1;
    for (size_t n = 0; n < anchor->input_count; n++)
        inputs[n] = slot_copy(arena, anchor->slots[n]);
    for (size_t n = 0; n < anchor->output_count; n++)
        outputs[n] = slot_copy(arena, anchor->slots[anchor->input_count + n]);

    if (prologue) {
        *inputs->tensors = tensor_of(arena, prologue->inputs[0], false);
        lists_add(fused, prologue, 1);
    }
    if (epilogue) {
        *outputs->tensors = tensor_of(arena, epilogue->outputs[0], false);
        lists_add(fused, epilogue, 1);
    }
    slots_finish(fused);
}

void fusion_build_anchored(Call *fused, const Call *anchor, const ExpressedCall *prologue,
                           const ExpressedCall *epilogue) {
    assert(fusion_accepts(anchor->type));
    assert(anchor->input_count > 0 && anchor->output_count > 0);
    *fused = *anchor;
    fused->arena = (Arena){0};
    Arena *arena = &fused->arena;

    char *type = string_format(FUSION_PREFIX "%s", anchor->type);
    fused->type = arena_string(arena, type);
    free(type);
    fused->impl_mode = string_copy_to(arena, anchor->impl_mode);
    fused->extra_params = string_copy_to(arena, anchor->extra_params);
    anchored_fill_slots(fused, anchor, prologue, epilogue);

    fused->has_attributes = true;
    fused->attribute_count = 2 + anchor->attribute_count;
    fused->attributes = arena_allocate(arena, fused->attribute_count, sizeof *fused->attributes);
    fused->attributes[0] = attribute_of(arena, "prologue", prologue);
    fused->attributes[1] = attribute_of(arena, "epilogue", epilogue);
    for (size_t i = 0; i < anchor->attribute_count; i++)
        fused->attributes[2 + i] = attribute_copy(arena, anchor->attributes[i]);
}
