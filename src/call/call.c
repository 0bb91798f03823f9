#include "call/call.h"

#include <inttypes.h>
#include <string.h>

int64_t real_to_bits(double real) {
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

double real_from_bits(int64_t bits) {
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

void call_free(Call *call) {
    arena_free(&call->arena);
    *call = (Call){0};
}

Call call_twin(const Call *call, bool deterministic) {
    Call twin = *call;
    twin.deterministic = deterministic;
    // Level 0 means off, and 1 is what switching determinism on gives.
    if (call->has_deterministic_level && deterministic != call->deterministic)
        twin.deterministic_level = deterministic ? MAX(call->deterministic_level, 1) : 0;
    return twin;
}

size_t call_slot_count(const Call *call) {
    return call->input_count + call->output_count;
}

size_t call_tensor_count(const Call *call) {
    size_t count = 0;
    for (size_t i = 0; i < call_slot_count(call); i++)
        count += call->slots[i].count;
    return count;
}

Integers strides_of_shape(Integers shape, int64_t *strides) {
    uint64_t step = 1;
    for (size_t axis = shape.count; axis-- > 0; step *= (uint64_t)MAX(shape.items[axis], 1))
        strides[axis] = (int64_t)step;
    return (Integers){strides, shape.count};
}

bool call_is_contiguous(const Call *call) {
    int64_t strides[CALL_HIGHEST_RANK];
    CALL_EACH_TENSOR (call, tensor)
        if (tensor->offset != 0 ||
            (tensor->stride.count > 0 &&
             !integers_equal(tensor->stride, strides_of_shape(tensor->shape, strides))))
            return false;
    return true;
}

bool call_type_is_valid(const char *type) {
    size_t length = strspn(type, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return length > 0 && length <= CALL_LONGEST_TYPE && type[length] == '\0';
}

static void describe_tensors(const Slot *slots, size_t count, Text *text) {
    const char *separator = "";
    for (const Slot *slot = slots; slot < slots + count; slot++) {
        for (const Tensor *tensor = slot->tensors; tensor < slot->tensors + slot->count; tensor++) {
            if (!tensor->present)
                continue;
            text_format(text, "%s%s", separator, dtype_name(tensor->dtype));
            integers_describe(tensor->shape, text);
            separator = ", ";
        }
    }
}

void call_describe(const Call *call, Text *text) {
    text_format(text, "%s(", call->type);
    describe_tensors(call->slots, call->input_count, text);
    text_add(text, call->output_count ? ") -> " : ")");
    describe_tensors(call->slots + call->input_count, call->output_count, text);
}

bool integers_equal(Integers a, Integers b) {
    return a.count == b.count &&
           (a.count == 0 || memcmp(a.items, b.items, a.count * sizeof *a.items) == 0);
}

Integers integers_copy(Arena *arena, Integers integers) {
    if (integers.count == 0)
        return (Integers){0};
    size_t size = integers.count * sizeof *integers.items;
    return (Integers){arena_copy(arena, integers.items, size), integers.count};
}

void integers_describe(Integers integers, Text *text) {
    text_add(text, "[");
    for (size_t i = 0; i < integers.count; i++)
        text_format(text, "%s%" PRId64, i ? "," : "", integers.items[i]);
    text_add(text, "]");
}
