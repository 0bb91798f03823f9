#include "ops/product/packing.h"

#include "ops/attribute.h"
#include "ops/axes.h"
#include "ops/operators.h"
#include "ops/view.h"

#include <string.h>

enum { RIGHT = 1 }; // the slot of the right factor, and the place of its flag among the attributes

static bool is_product(const char *type) {
    for (const Operator *row = product_operators; row->type; row++)
        if (string_equal(row->type, type))
            return true;
    return false;
}

static const char *flag_name(const Call *call) {
    return strstr(call->type, "BatchMatMul") ? "adj_x2" : "transpose_x2";
}

// Gives the right factor as [..., K, N].
static bool factor_read(Lowering *lowering, View *factor) {
    bool transposed = false;
    if (!view_input(lowering, RIGHT, VIEW_FLOATS, factor) ||
        !attribute_bool(lowering, flag_name(lowering->call), &transposed))
        return false;
    if (transposed)
        axes_swap(factor, factor->rank - 2, factor->rank - 1);
    return true;
}

static bool is_worth_packing(const Call *call, const View *factor) {
    if (view_element_count(factor) == 0 || factor->rank + 2 > CALL_HIGHEST_RANK)
        return false;
    // A narrow factor would be mostly padding, and a broadcast one would grow.
    if (factor->shape[factor->rank - 1] <= format_blocks(FORMAT_PANELS)->width / 2)
        return false;
    for (int axis = 0; axis < factor->rank; axis++)
        if (factor->stride[axis] == 0 && factor->shape[axis] > 1)
            return false;

    CALL_EACH_TENSOR (call, tensor)
        if (!format_is_plain(tensor->format))
            return false;
    return true;
}

static Tensor plain_tensor(Arena *arena, const View *factor) {
    Integers shape = integers_copy(arena, view_shape(factor));
    return (Tensor){.present = true,
                    .has_offset = factor->offset != 0,
                    .dtype = factor->dtype,
                    .format = FORMAT_ND,
                    .origin_format = FORMAT_ND,
                    .shape = shape,
                    .origin_shape = shape,
                    .stride = integers_copy(arena, (Integers){factor->stride, shape.count}),
                    .offset = factor->offset,
                    .name = factor->tensor->name,
                    .param_type = factor->tensor->param_type};
}

static Integers panels_shape(Arena *arena, Integers plain) {
    int64_t shape[CALL_HIGHEST_RANK], width = format_blocks(FORMAT_PANELS)->width;
    int rank = (int)plain.count;
    memcpy(shape, plain.items, plain.count * sizeof *shape);
    SWAP(shape[rank - 2], shape[rank - 1]);
    shape[rank - 2] = divide_up(shape[rank - 2], width);
    shape[rank] = width;
    return integers_copy(arena, (Integers){shape, plain.count + 1});
}

static Tensor packed_tensor(Arena *arena, Tensor plain, Format format, const int *order) {
    Tensor packed = plain;
    packed.format = format;
    if (format == FORMAT_PANELS)
        packed.shape = panels_shape(arena, plain.shape);
    packed.stride = (Integers){0};
    packed.has_offset = false;
    packed.offset = 0;
    if (!order)
        return packed;

    int64_t strides[CALL_HIGHEST_RANK], step = 1;
    for (size_t i = packed.shape.count; i > 0; i--) {
        strides[order[i - 1]] = step;
        step *= packed.shape.items[order[i - 1]];
    }
    packed.stride = integers_copy(arena, (Integers){strides, packed.shape.count});
    return packed;
}

static Slot slot_of(Arena *arena, Tensor tensor, int32_t index) {
    tensor.index = index;
    return (Slot){.tensors = arena_copy(arena, &tensor, sizeof tensor), .count = 1};
}

static Call pack_call(Arena *arena, Tensor plain, Tensor packed) {
    Slot slots[] = {slot_of(arena, plain, 0), slot_of(arena, packed, 0)};
    return (Call){.type = "TransData",
                  .slots = arena_copy(arena, slots, sizeof slots),
                  .input_count = 1,
                  .output_count = 1,
                  .has_attributes = true,
                  .impl_mode = ""};
}

ProductPacking product_packing_make(Arena *arena, const Call *call, const View *factor,
                                    Format format, const int *order) {
    Tensor plain = plain_tensor(arena, factor), packed = packed_tensor(arena, plain, format, order);
    ProductPacking packing = {.argument = (size_t)factor->argument,
                              .pack = pack_call(arena, plain, packed),
                              .product = *call,
                              .bytes = operand_of(factor).element_size};
    for (size_t i = 0; i < packed.shape.count; i++)
        packing.bytes *= packed.shape.items[i];

    packing.product.arena = (Arena){0};
    packing.product.slots = arena_copy(arena, call->slots, call_slot_count(call) * sizeof(Slot));
    packing.product.slots[RIGHT] = slot_of(arena, packed, call->slots[RIGHT].tensors->index);
    return packing;
}

// The packed factor is never transposed.
static void clear_flag(Arena *arena, Call *product) {
    static const int64_t no = 0;
    const Attribute *old = product->attributes;
    product->attributes = arena_allocate(arena, product->attribute_count, sizeof(Attribute));
    for (size_t i = 0; i < product->attribute_count; i++) {
        Attribute *attribute = &product->attributes[i];
        *attribute = old[i];
        bool named = attribute->name && *attribute->name;
        if (named ? string_equal(attribute->name, flag_name(product)) : i == RIGHT)
            attribute->values = (Integers){&no, 1};
    }
}

bool product_packing_find(const Call *call, const Target *target, Arena *arena,
                          ProductPacking *packing) {
    if (!is_product(call->type))
        return false;

    Lowering lowering;
    Error ignored = {0};
    View factor;
    bool valid =
        lowering_run(&lowering, call, target, NULL, &ignored) && factor_read(&lowering, &factor);
    lowering_free(&lowering);
    if (!valid || !is_worth_packing(call, &factor))
        return false;

    *packing = product_packing_make(arena, call, &factor, FORMAT_PANELS, NULL);
    clear_flag(arena, &packing->product);
    return true;
}
