#include "call/key.h"

#include "call/key_fields.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    GENERATED_WRAPPERS =
        KEY_LIST_SHARES_TYPE | KEY_OPTIONAL_PLACES | KEY_STRING_TERMINATED | KEY_NO_FALSE_VIEW,
};

const unsigned key_engine_spellings[KEY_ENGINE_COUNT] = {
    GENERATED_WRAPPERS,
    GENERATED_WRAPPERS | KEY_EMPTY_STRING_WORD,
    KEY_EVERY_IMPL_MODE | KEY_NO_FALSE_VIEW,
};

typedef struct {
    Text *text;
    unsigned spelling;
    Error *error;
    size_t place; // of the next tensor, with lists flattened
} KeyWriter;

// In the order of their numbers. `p=` has room for the first three.
static const char *const impl_modes[] = {
    "",
    "high_performance",
    "high_precision",
    "super_performance",
    "support_out_of_bound_index",
    "enable_float32_execution",
    "enable_hi_float32_execution",
    "keep_fp16",
};

static void add_hex(Text *text, uint64_t value, int least_digits) {
    char digits[16];
    int count = 0;
    for (; value != 0 || count < least_digits; value >>= 4)
        digits[15 - count++] = "0123456789abcdef"[value & 15];
    text_append(text, digits + 16 - count, (size_t)count);
}

// How one number is spelled: an integer of this many bytes, or a real of 4 or 8.
typedef struct {
    int size;
    bool real;
} NumberKind;

static const NumberKind word = {8};

static bool add_number(KeyWriter *writer, int64_t value, NumberKind kind) {
    if (kind.real && isnan(real_from_bits(value)))
        return error_set(writer->error, ERROR_UNSUPPORTED,
                         "a float is null: the dump has lost an infinity or a NaN, so no key "
                         "can match");
    if (kind.real && kind.size == 4) {
        float single = (float)real_from_bits(value);
        uint32_t bits;
        memcpy(&bits, &single, sizeof bits);
        value = bits;
    }
    add_hex(writer->text, (uint64_t)value & UINT64_MAX >> (64 - 8 * kind.size),
            kind.real ? 2 * kind.size : 1);
    return true;
}

static bool add_list(KeyWriter *writer, const char brackets[2], Integers values, NumberKind kind) {
    text_append(writer->text, brackets, 1);
    for (size_t i = 0; i < values.count; i++) {
        text_add(writer->text, i > 0 ? "," : "");
        if (!add_number(writer, values.items[i], kind))
            return false;
    }
    text_append(writer->text, brackets + 1, 1);
    return true;
}

static bool is_empty(const Tensor *tensor) {
    for (size_t i = 0; i < tensor->shape.count; i++)
        if (tensor->shape.items[i] == 0)
            return true;
    return false;
}

static bool add_constants(KeyWriter *writer, const Tensor *tensor) {
    Dtype dtype = tensor->dtype;
    bool real = dtype == DTYPE_FLOAT || dtype == DTYPE_DOUBLE;
    if (tensor->no_constants && !is_empty(tensor))
        return error_set(writer->error, ERROR_UNSUPPORTED,
                         "the dump lacks the values of a value-dependent input (const_data), so "
                         "no key can match");
    if (!real && !dtype_is_integer(dtype) && dtype != DTYPE_BOOL)
        return error_set(writer->error, ERROR_UNSUPPORTED, "a key cannot hold const_data of %s",
                         dtype_name(dtype));
    text_add(writer->text, ",");
    return add_list(writer, "[]", tensor->constants, (NumberKind){dtype_size(dtype), real});
}

static void add_contiguous_view(KeyWriter *writer, const Tensor *tensor) {
    int64_t strides[CALL_HIGHEST_RANK];
    bool full = writer->spelling & KEY_FULL_STRIDES;
    text_add(writer->text, ",");
    add_list(writer, "()", full ? strides_of_shape(tensor->shape, strides) : (Integers){0}, word);
    text_add(writer->text, ",0");
}

static void add_view(KeyWriter *writer, const Tensor *tensor) {
    if (tensor->view == VIEW_UNSTATED || writer->spelling & KEY_NO_STRIDES ||
        (tensor->view == VIEW_FALSE && writer->spelling & KEY_NO_FALSE_VIEW))
        return;
    text_add(writer->text, ",");
    add_list(writer, "()", tensor->stride, word);
    text_add(writer->text, tensor->has_offset ? "," : ",_");
    if (tensor->has_offset)
        add_number(writer, tensor->offset, word);
}

static bool add_tensor(KeyWriter *writer, const Tensor *tensor, bool with_type) {
    if (!tensor->present) {
        text_add(writer->text, "_");
        return true;
    }
    if (with_type) {
        uint64_t sub_format = (uint64_t)tensor->sub_format & 0xffff;
        uint64_t c0_format = (uint64_t)tensor->c0_format & 0xf;
        add_hex(writer->text, tensor->dtype, 1);
        text_add(writer->text, ",");
        add_hex(writer->text, tensor->format + (sub_format << 8) + (c0_format << 24), 1);
        text_add(writer->text, ",");
    }
    add_list(writer, "()", tensor->shape, word);
    if (writer->spelling & (KEY_EMPTY_STRIDES | KEY_FULL_STRIDES))
        add_contiguous_view(writer, tensor);
    else
        add_view(writer, tensor);
    return !tensor->value_depend || add_constants(writer, tensor);
}

static bool is_optional_input(const Call *call, size_t number) {
    if (number >= call->input_count || call->slots[number].is_list)
        return false;
    const Tensor *tensor = call->slots[number].tensors;
    return !tensor->present || string_equal(tensor->param_type, "optional");
}

// Whether a list's member after the first states its dtype and format.
static bool repeats_type(const KeyWriter *writer, const Call *call, const Slot *slot) {
    if (!(writer->spelling & KEY_LIST_SHARES_TYPE))
        return true;
    bool is_input = slot < call->slots + call->input_count;
    return is_input && writer->spelling & KEY_OPTIONAL_PLACES &&
           is_optional_input(call, writer->place);
}

static bool add_slot(KeyWriter *writer, const Call *call, const Slot *slot) {
    text_add(writer->text, "/");
    for (size_t i = 0; i < slot->count; i++, writer->place++) {
        bool with_type = i == 0 || repeats_type(writer, call, slot);
        text_add(writer->text, i == 0 ? "" : with_type ? ";" : ",");
        if (!add_tensor(writer, &slot->tensors[i], with_type))
            return false;
    }
    return true;
}

// Last byte first, so that the little-endian words hold the string as it is in memory.
static void add_string(KeyWriter *writer, const char *string) {
    size_t length = strlen(string);
    for (size_t i = length; i-- > 0;)
        add_hex(writer->text, (unsigned char)string[i], 2);
    if (length == 0 && writer->spelling & KEY_EMPTY_STRING_WORD)
        text_add(writer->text, "0");
    if (length > 0 && length % 8 == 0 && writer->spelling & KEY_STRING_TERMINATED)
        text_add(writer->text, ",0");
}

static void add_rows(KeyWriter *writer, const Attribute *attribute) {
    Integers row = {attribute->values.items};
    text_add(writer->text, "[");
    for (size_t i = 0; i < attribute->row_sizes.count; i++) {
        row = (Integers){row.items + row.count, (size_t)attribute->row_sizes.items[i]};
        text_add(writer->text, i > 0 ? "," : "");
        add_list(writer, "[]", row, word);
    }
    text_add(writer->text, "]");
}

static bool add_attribute(KeyWriter *writer, const Attribute *attribute) {
    bool single = attribute->kind == ATTRIBUTE_FLOAT;
    NumberKind kind = {single ? 4 : 8, single || attribute->kind == ATTRIBUTE_DOUBLE};
    text_add(writer->text, "/");
    if (attribute->kind == ATTRIBUTE_STRING)
        add_string(writer, attribute->string);
    else if (attribute->nesting == 0)
        return add_number(writer, attribute->values.items[0], kind);
    else if (attribute->nesting == 1)
        return add_list(writer, "[]", attribute->values, kind);
    else
        add_rows(writer, attribute);
    return true;
}

// 0 for an unknown one too.
static size_t impl_mode_number(const char *impl_mode) {
    size_t mode = COUNT_OF(impl_modes) - 1;
    while (mode > 0 && !string_equal(impl_mode, impl_modes[mode]))
        mode--;
    return mode;
}

bool key_knows_impl_mode(const char *impl_mode) {
    return string_equal(impl_mode, impl_modes[impl_mode_number(impl_mode)]);
}

static void add_modes(KeyWriter *writer, const Call *call) {
    size_t mode = impl_mode_number(call->impl_mode);
    bool pcie = call->pcie_through && writer->spelling & KEY_PCIE_THROUGH;
    text_format(writer->text, "%s/d=%d", call->type, call->deterministic);
    if (mode > 2 && writer->spelling & KEY_EVERY_IMPL_MODE)
        text_format(writer->text, "/%zu%s", mode, pcie ? ",1" : "");
    else
        text_format(writer->text, ",p=%zu%s", mode > 2 ? 0 : mode, pcie ? ",pt=1" : "");
}

static bool check_size(const Text *key, Error *error) {
    // A character gives at most one word.
    if (key->size * 8 <= KEY_MOST_BYTES)
        return true;
    Text bytes = {0};
    key_bytes(key->bytes, &bytes);
    size_t size = bytes.size;
    text_free(&bytes);
    return size <= KEY_MOST_BYTES ||
           error_set(error, ERROR_UNSUPPORTED, "its key has %zu bytes, beyond the limit of %d",
                     size, KEY_MOST_BYTES);
}

bool key_write(const Call *call, unsigned spelling, Text *key, Error *error) {
    KeyWriter writer = {key, spelling, error};
    text_truncate(key, 0);
    add_modes(&writer, call);
    for (size_t i = 0; i < call_slot_count(call); i++)
        if (!add_slot(&writer, call, &call->slots[i]))
            return false;
    for (size_t i = 0; i < call->attribute_count; i++)
        if (!add_attribute(&writer, &call->attributes[i]))
            return error_at(error, "attribute %zu (%.60s)", i, call->attributes[i].name);
    if (call->has_attributes && call->attribute_count == 0)
        text_add(key, "/");
    return check_size(key, error);
}

void key_add_platform(const Call *call, bool super_kernel, Text *key) {
    if (call->has_deterministic_level)
        text_format(key, "/dl=%" PRId64, call->deterministic_level);
    if (call->has_platform)
        text_format(key, "/platform_%" PRId64 "_%" PRId64, call->cube_cores, call->vector_cores);
    text_add(key, super_kernel ? "/sk" : "");
}

static void add_word(Text *bytes, uint64_t value) {
    unsigned char little[8];
    for (int i = 0; i < 8; i++)
        little[i] = (unsigned char)(value >> 8 * i);
    text_append(bytes, little, sizeof little);
}

// A long run is cut into words from its right end.
static void add_run(Text *bytes, Span run) {
    while (run.size > 0) {
        size_t digits = MIN(run.size, 16);
        run.size -= digits;
        add_word(bytes, key_run_value((Span){run.bytes + run.size, digits}));
    }
}

void key_bytes(const char *key, Text *bytes) {
    KeyFields fields = key_fields(key);
    text_truncate(bytes, 0);
    text_append(bytes, key, fields.type.size);

    for (size_t i = 0; i < fields.modes.size; i++)
        if (fields.modes.bytes[i] >= '0' && fields.modes.bytes[i] <= '2')
            add_word(bytes, (uint64_t)(fields.modes.bytes[i] - '0'));

    for (Span token; key_next_token(&fields.parameters, &token);) {
        if (*token.bytes == '_')
            add_word(bytes, '_');
        else
            add_run(bytes, token);
    }
}

KeyPlatform key_platform_parse(const char *suffix) {
    KeyPlatform platform = {-1, -1, -1, string_ends_with(suffix, "/sk")};
    const char *level = strstr(suffix, "/dl="), *cores = strstr(suffix, "/platform_");
    if (level)
        platform.level = strtoll(level + strlen("/dl="), NULL, 10);
    if (cores) {
        char *rest;
        platform.cube_cores = strtoll(cores + strlen("/platform_"), &rest, 10);
        platform.vector_cores = strtoll(rest + (*rest == '_'), NULL, 10);
    }
    return platform;
}

KeyPlatform key_platform_of(const Call *call) {
    return (KeyPlatform){call->has_deterministic_level ? call->deterministic_level : -1,
                         call->has_platform ? call->cube_cores : -1,
                         call->has_platform ? call->vector_cores : -1};
}

static bool numbers_agree(int64_t a, int64_t b) {
    return a < 0 || b < 0 || a == b;
}

bool key_cores_agree(KeyPlatform a, KeyPlatform b) {
    return numbers_agree(a.cube_cores, b.cube_cores) &&
           numbers_agree(a.vector_cores, b.vector_cores);
}

bool key_platforms_agree(KeyPlatform a, KeyPlatform b) {
    return numbers_agree(a.level, b.level) && key_cores_agree(a, b);
}
