#include "call/identity.h"

#include <string.h>

// Everything of varying length goes after its length, so that no two calls give the same bytes.
static void add_number(Text *bytes, int64_t number) {
    text_append(bytes, &number, sizeof number);
}

static void add_integers(Text *bytes, Integers integers) {
    add_number(bytes, (int64_t)integers.count);
    text_append(bytes, integers.items, integers.count * sizeof *integers.items);
}

static void add_string(Text *bytes, const char *string) {
    add_number(bytes, string ? (int64_t)strlen(string) : -1);
    text_add(bytes, string ? string : "");
}

#define ADD_NUMBERS(bytes, ...) \
    text_append(bytes, (const int64_t[]){__VA_ARGS__}, sizeof((const int64_t[]){__VA_ARGS__}))

static void add_tensor(Text *bytes, const Tensor *tensor, Sameness sameness) {
    int64_t origin_format = tensor->origin_format + ((int64_t)tensor->origin_sub_format << 8);
    ADD_NUMBERS(bytes, tensor->present, tensor->dtype, tensor->format, origin_format,
                tensor->sub_format, tensor->c0_format, tensor->offset);
    add_integers(bytes, tensor->shape);
    add_integers(bytes, tensor->origin_shape);
    add_integers(bytes, tensor->stride);
    add_integers(bytes, tensor->constants);
    if (sameness >= SAME_CALL)
        ADD_NUMBERS(bytes, tensor->value_depend, tensor->no_constants, tensor->view,
                    tensor->has_offset, tensor->value_depend ? tensor->index : 0);
    if (sameness >= SAME_TEXT) {
        add_number(bytes, tensor->index);
        add_string(bytes, tensor->name);
        add_string(bytes, tensor->param_type);
    }
}

static void add_attribute(Text *bytes, const Attribute *attribute, Sameness sameness) {
    add_integers(bytes, attribute->values);
    add_integers(bytes, attribute->row_sizes);
    add_string(bytes, attribute->string);
    if (sameness >= SAME_CALL) {
        ADD_NUMBERS(bytes, attribute->kind, attribute->nesting);
        add_string(bytes, attribute->name);
    }
    if (sameness >= SAME_TEXT)
        add_string(bytes, attribute->dtype);
}

Digest call_digest(const Call *call, Sameness sameness) {
    Text bytes = {0};
    add_string(&bytes, call->type);
    add_string(&bytes, call->extra_params);
    ADD_NUMBERS(&bytes, (int64_t)call->input_count, (int64_t)call->output_count,
                (int64_t)call->attribute_count);
    for (const Slot *slot = call->slots; slot < call->slots + call_slot_count(call); slot++) {
        ADD_NUMBERS(&bytes, (int64_t)slot->count, sameness >= SAME_CALL && slot->is_list);
        for (size_t i = 0; i < slot->count; i++)
            add_tensor(&bytes, &slot->tensors[i], sameness);
    }
    for (size_t i = 0; i < call->attribute_count; i++)
        add_attribute(&bytes, &call->attributes[i], sameness);
    if (sameness >= SAME_CALL) {
        add_string(&bytes, call->impl_mode);
        ADD_NUMBERS(&bytes, call->has_attributes, call->deterministic,
                    call->has_deterministic_level, call->deterministic_level, call->has_platform,
                    call->cube_cores, call->vector_cores, call->pcie_through);
    }
    Digest digest = digest_of(bytes.bytes, bytes.size);
    text_free(&bytes);
    return digest;
}

bool calls_share_kernel(const Call *a, const Call *b) {
    Digest first = call_digest(a, SAME_OPERANDS), second = call_digest(b, SAME_OPERANDS);
    if (digest_compare(&first, &second) != 0)
        return false;
    for (size_t i = 0; i < a->attribute_count; i++) {
        const char *name = a->attributes[i].name, *other = b->attributes[i].name;
        if (*name && *other && !string_equal(name, other))
            return false;
    }
    return true;
}
