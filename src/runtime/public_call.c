#include "runtime/public_call.h"

#include "call/element.h"
#include "formats/dump/dump.h"

#include <string.h>

#define invalid(error, ...) error_set(error, ERROR_INVALID, __VA_ARGS__)

// No more fit in a key.
enum { MOST_CONSTANTS = 1024 };

static Integers copy_integers(Arena *arena, SkIntegers integers) {
    return (Integers){arena_copy(arena, integers.items, integers.count * sizeof(int64_t)),
                      integers.count};
}

static bool copy_dims(Arena *arena, const char *name, SkIntegers given, Integers *dims,
                      Error *error) {
    if (given.count > CALL_HIGHEST_RANK || (given.count > 0 && !given.items))
        return invalid(error, "its %s is not a list of at most %d numbers", name,
                       CALL_HIGHEST_RANK);
    for (size_t i = 0; i < given.count; i++)
        if (given.items[i] < 0)
            return invalid(error, "its %s holds a negative number", name);
    *dims = copy_integers(arena, given);
    return true;
}

static bool copy_constants(Arena *arena, const char *values, Tensor *tensor, Error *error) {
    double count = 1;
    for (size_t i = 0; i < tensor->shape.count; i++)
        count *= (double)MIN(tensor->shape.items[i], MOST_CONSTANTS + 1);
    if (count > MOST_CONSTANTS || !element_is_number(tensor->dtype))
        return invalid(error, "its values are not at most %d numbers", MOST_CONSTANTS);
    int64_t *constants = arena_allocate(arena, (size_t)count, sizeof *constants);
    tensor->value_depend = true;
    tensor->constants = (Integers){constants, (size_t)count};
    for (size_t i = 0; i < tensor->constants.count; i++, values += dtype_size(tensor->dtype))
        constants[i] = dtype_is_float(tensor->dtype)
                           ? real_to_bits(element_real(tensor->dtype, values))
                           : element_integer(tensor->dtype, values);
    return true;
}

static bool copy_format(const char *name, Format *format, Error *error) {
    return format_parse(name, format) || invalid(error, "unknown format \"%.60s\"", name);
}

static bool copy_layout(Arena *arena, const SkTensor *given, Tensor *tensor, Error *error) {
    if (!copy_dims(arena, "shape", given->shape, &tensor->shape, error) ||
        !copy_dims(arena, "stride", given->stride, &tensor->stride, error) ||
        !copy_format(given->format ? given->format : "ND", &tensor->format, error))
        return false;
    bool plain = format_is_plain(tensor->format);
    const char *origin = plain ? format_name(tensor->format) : "ND";
    SkIntegers logical =
        plain && given->origin_shape.count == 0 ? given->shape : given->origin_shape;
    return copy_dims(arena, "origin_shape", logical, &tensor->origin_shape, error) &&
           copy_format(given->origin_format ? given->origin_format : origin, &tensor->origin_format,
                       error);
}

static bool copy_tensor(Arena *arena, const SkTensor *given, Tensor *tensor, Error *error) {
    if (!dtype_from_number(given->dtype, &tensor->dtype))
        return invalid(error, "unknown dtype %d", (int)given->dtype);
    if (given->offset < 0)
        return invalid(error, "its offset is negative");
    tensor->present = true;
    tensor->name = "";
    tensor->param_type = given->role == SK_SINGLE ? "required" : "dynamic";
    tensor->offset = given->offset;
    return copy_layout(arena, given, tensor, error) &&
           (!given->values || copy_constants(arena, given->values, tensor, error));
}

// Fills the slots from `slots` on, and counts them.
static bool copy_side(Arena *arena, const char *side, SkTensors given, Slot *slots, size_t *count,
                      Error *error) {
    Tensor *tensors = arena_allocate(arena, given.count, sizeof *tensors);
    for (size_t i = 0; i < given.count; i++) {
        SkRole role = given.items[i].role;
        if (role > SK_LIST_NEXT || (role == SK_LIST_NEXT && (i == 0 || !slots[*count - 1].is_list)))
            return invalid(error, "%s %zu: its role is unknown, or continues no list", side, i);
        if (role != SK_LIST_NEXT)
            slots[(*count)++] = (Slot){&tensors[i], 0, role == SK_LIST_FIRST};
        slots[*count - 1].count++;
        if (role == SK_ABSENT)
            continue;
        tensors[i].index = (int32_t)*count - 1;
        if (!copy_tensor(arena, &given.items[i], &tensors[i], error))
            return error_at(error, "%s %zu", side, i);
    }
    return true;
}

static bool copy_attribute(Arena *arena, const SkAttribute *given, Attribute *attribute,
                           Error *error) {
    static const Attribute kinds[] = {
        [SK_ATTRIBUTE_BOOL] = {.dtype = "bool", .kind = ATTRIBUTE_BOOL},
        [SK_ATTRIBUTE_INTEGER] = {.dtype = "int", .kind = ATTRIBUTE_INTEGER},
        [SK_ATTRIBUTE_FLOAT] = {.dtype = "float", .kind = ATTRIBUTE_FLOAT},
        [SK_ATTRIBUTE_STRING] = {.dtype = "str", .kind = ATTRIBUTE_STRING},
        [SK_ATTRIBUTE_INTEGERS] = {.dtype = "list_int", .kind = ATTRIBUTE_INTEGER, .nesting = 1},
    };
    SkAttributeKind kind = given->kind;
    if ((size_t)kind >= COUNT_OF(kinds) || (kind == SK_ATTRIBUTE_STRING && !given->string) ||
        (kind == SK_ATTRIBUTE_INTEGERS && given->integers.count > 0 && !given->integers.items))
        return invalid(error, "it has no value of a known kind");
    if (kind == SK_ATTRIBUTE_INTEGERS && given->integers.count > DUMP_MOST_VALUES)
        return invalid(error, "more numbers than the limit of %d", DUMP_MOST_VALUES);
    *attribute = kinds[kind];
    attribute->name = arena_string(arena, given->name ? given->name : "");
    int64_t value = kind == SK_ATTRIBUTE_FLOAT  ? real_to_bits(given->real)
                    : kind == SK_ATTRIBUTE_BOOL ? given->integer != 0
                                                : given->integer;
    if (kind == SK_ATTRIBUTE_STRING)
        attribute->string = arena_string(arena, given->string);
    else
        attribute->values =
            copy_integers(arena, attribute->nesting ? given->integers : (SkIntegers){&value, 1});
    return true;
}

static bool copy_attributes(Call *call, SkAttributes given, Error *error) {
    call->attributes = arena_allocate(&call->arena, given.count, sizeof *call->attributes);
    call->attribute_count = given.count;
    for (size_t i = 0; i < given.count; i++)
        if (!copy_attribute(&call->arena, &given.items[i], &call->attributes[i], error))
            return error_at(error, "attribute %zu", i);
    return true;
}

// As in CANN's keys, either every tensor states its strides or none does.
static void mark_views(Call *call) {
    bool any = false;
    CALL_EACH_TENSOR (call, tensor)
        any |= tensor->stride.count > 0 || tensor->offset > 0;
    CALL_EACH_TENSOR (call, tensor) {
        tensor->has_offset = any && tensor->present;
        tensor->view = tensor->has_offset ? VIEW_TRUE : VIEW_UNSTATED;
    }
}

static bool check_counts(const SkCall *given, Error *error) {
    if (!given || !given->type || !call_type_is_valid(given->type))
        return invalid(error, "a call needs a type of letters, digits and _");
    if ((given->inputs.count > 0 && !given->inputs.items) ||
        (given->outputs.count > 0 && !given->outputs.items) ||
        (given->attributes.count > 0 && !given->attributes.items))
        return invalid(error, "a list has a count but no items");
    return (given->inputs.count <= CALL_MOST_TENSORS &&
            given->outputs.count <= CALL_MOST_TENSORS - given->inputs.count &&
            given->attributes.count <= CALL_MOST_ATTRIBUTES) ||
           invalid(error, "more tensors or attributes than the limit of %d", CALL_MOST_TENSORS);
}

bool call_from_public(Call *call, const SkCall *described, Error *error) {
    *call = (Call){.has_attributes = true, .impl_mode = ""};
    if (!check_counts(described, error))
        return false;
    Arena *arena = &call->arena;
    call->type = arena_string(arena, described->type);
    call->slots = arena_allocate(arena, described->inputs.count + described->outputs.count,
                                 sizeof *call->slots);
    if (!copy_side(arena, "input", described->inputs, call->slots, &call->input_count, error) ||
        !copy_side(arena, "output", described->outputs, call->slots + call->input_count,
                   &call->output_count, error) ||
        !copy_attributes(call, described->attributes, error))
        return error_at(error, "%s", call->type);
    mark_views(call);
    return true;
}

bool call_from_either(Call *call, const SkCall *described, const char *json, Error *error) {
    if (!json)
        return call_from_public(call, described, error);
    size_t size = strnlen(json, DUMP_LARGEST + 1);
    if (size > DUMP_LARGEST)
        return invalid(error, "the JSON is larger than the limit of %d MiB", DUMP_LARGEST >> 20);
    return dump_parse(json, size, call, NULL, error);
}
