#include "formats/dump/fields.h"

#include <inttypes.h>
#include <string.h>

static bool read_dims(DumpReader *reader, const cJSON *json, const char *name, Integers *dims) {
    const cJSON *array = dump_member(json, name);
    if (!array)
        return true;
    if (!cJSON_IsArray(array))
        return dump_invalid(reader, "%s is not a list", name);
    size_t rank = (size_t)cJSON_GetArraySize(array);
    if (rank > CALL_HIGHEST_RANK)
        return dump_invalid(reader, "%s has rank %zu, beyond the limit of %d", name, rank,
                            CALL_HIGHEST_RANK);
    int64_t *dim = arena_allocate(reader->arena, rank, sizeof *dim);
    *dims = (Integers){dim, rank};
    for (const cJSON *item = array->child; item; item = item->next, dim++) {
        if (!json_integer(item, dim))
            return dump_invalid(reader, "%s holds something other than 64-bit integers", name);
        if (*dim < 0 && string_equal(name, "stride"))
            return dump_invalid(reader, "the stride %" PRId64 " is negative", *dim);
        if (*dim < 0)
            return dump_invalid(reader,
                                "%s is dynamic (%" PRId64 "), and a static kernel needs "
                                "fixed dims",
                                name, *dim);
    }
    return true;
}

static bool read_dtype(DumpReader *reader, const cJSON *json, Dtype *dtype) {
    const cJSON *member = dump_member(json, "dtype");
    int64_t number;
    if (!member)
        return dump_invalid(reader, "there is no dtype");
    if (cJSON_IsString(member))
        return dtype_parse(member->valuestring, dtype) ||
               dump_invalid(reader, "unknown dtype \"%.60s\"", member->valuestring);
    return (json_integer(member, &number) && dtype_from_number(number, dtype)) ||
           dump_invalid(reader, "the dtype is neither a name nor a known number");
}

// The runtime spells a sub-format after a colon: `FRACTAL_Z:2`.
static bool parse_format(const char *text, Format *format, int32_t *sub_format) {
    const char *colon = strchr(text, ':');
    if (!colon)
        return format_parse(text, format);
    size_t digits = strspn(colon + 1, "0123456789");
    if (digits == 0 || digits > 5 || colon[1 + digits] != '\0')
        return false;

    *sub_format = (int32_t)strtol(colon + 1, NULL, 10);
    char *name = string_format("%.*s", (int)(colon - text), text);
    bool ok = *sub_format <= UINT16_MAX && format_parse(name, format);
    free(name);
    return ok;
}

static bool read_format(DumpReader *reader, const cJSON *json, const char *name, Format *format,
                        int32_t *sub_format) {
    const cJSON *member = dump_member(json, name);
    int64_t number;
    if (!member)
        return true;
    if (cJSON_IsString(member))
        return parse_format(member->valuestring, format, sub_format) ||
               dump_invalid(reader, "unknown %s \"%.60s\"", name, member->valuestring);
    return (json_integer(member, &number) && format_from_number(number, format)) ||
           dump_invalid(reader, "%s is neither a name nor a known number", name);
}

static bool read_layout(DumpReader *reader, const cJSON *json, Tensor *tensor) {
    if (!dump_member(json, "shape") || !dump_member(json, "format"))
        return dump_invalid(reader, "there is no %s",
                            dump_member(json, "shape") ? "format" : "shape");
    if (!read_dims(reader, json, "shape", &tensor->shape) ||
        !read_format(reader, json, "format", &tensor->format, &tensor->sub_format))
        return false;

    int64_t sub_format = tensor->sub_format, c0_format = 0;
    if (!dump_read_integer(reader, json, "sub_format", INT32_MAX, &sub_format) ||
        !dump_read_integer(reader, json, "c0_format", INT32_MAX, &c0_format))
        return false;
    tensor->sub_format = (int32_t)sub_format;
    tensor->c0_format = (int32_t)c0_format;
    tensor->origin_shape = tensor->shape;
    tensor->origin_format = tensor->format;
    return read_dims(reader, json, "origin_shape", &tensor->origin_shape) &&
           read_format(reader, json, "origin_format", &tensor->origin_format,
                       &tensor->origin_sub_format);
}

// Whether the strides and offset say nothing that the shape does not.
static bool is_contiguous(const Tensor *tensor) {
    if (tensor->stride.count == 0)
        return tensor->offset == 0;
    if (tensor->offset != 0 || tensor->stride.count != tensor->shape.count)
        return false;

    int64_t strides[CALL_HIGHEST_RANK];
    strides_of_shape(tensor->shape, strides);
    for (size_t axis = 0; axis < tensor->shape.count; axis++)
        if (tensor->shape.items[axis] > 1 && tensor->stride.items[axis] != strides[axis])
            return false;
    return true;
}

static bool read_view(DumpReader *reader, const cJSON *json, Tensor *tensor) {
    bool is_view = false;
    if (!dump_read_flag(reader, json, "is_view", &is_view) ||
        !read_dims(reader, json, "stride", &tensor->stride) ||
        !dump_read_integer(reader, json, "offset", INT64_MAX, &tensor->offset))
        return false;

    // Only a view's strides are sure to be in a key, so no other kernel may rely on any.
    if (!is_view && !is_contiguous(tensor))
        return dump_invalid(reader,
                            "its stride or offset is that of a view; add \"is_view\": true");
    if (dump_member(json, "is_view")) {
        tensor->view = is_view ? VIEW_TRUE : VIEW_FALSE;
        tensor->has_offset = dump_member(json, "offset");
    } else {
        tensor->stride = (Integers){0};
    }
    return true;
}

static bool read_constant(const cJSON *item, Dtype dtype, int64_t *value) {
    if (dtype_is_float(dtype))
        return dump_real(item, dtype != DTYPE_DOUBLE, value);
    if (dtype == DTYPE_UINT64)
        return json_unsigned(item, (uint64_t *)value);
    if (dtype == DTYPE_BOOL && cJSON_IsBool(item)) {
        *value = cJSON_IsTrue(item);
        return true;
    }
    if (!json_integer(item, value))
        return false;
    if (!dtype_is_integer(dtype) || dtype == DTYPE_INT64)
        return true;
    int64_t span = INT64_C(1) << 8 * dtype_size(dtype);
    int64_t least = dtype_is_unsigned(dtype) ? 0 : -span / 2;
    return *value >= least && *value < least + span;
}

static bool read_constants(DumpReader *reader, const cJSON *json, Tensor *tensor) {
    if (!dump_read_flag(reader, json, "value_depend", &tensor->value_depend))
        return false;
    if (!tensor->value_depend)
        return true;
    const cJSON *data = dump_member(json, "const_data");
    tensor->no_constants =
        !data || (cJSON_IsString(data) && string_equal(data->valuestring, "NULL"));
    if (tensor->no_constants)
        return true;
    if (!cJSON_IsArray(data))
        return dump_invalid(reader, "const_data is not a list");
    size_t count = (size_t)cJSON_GetArraySize(data);
    int64_t *value = arena_allocate(reader->arena, count, sizeof *value);
    tensor->constants = (Integers){value, count};
    for (const cJSON *item = data->child; item; item = item->next)
        if (!read_constant(item, tensor->dtype, value++))
            return dump_invalid(reader, "const_data holds a value that is no %s",
                                dtype_name(tensor->dtype));
    return true;
}

bool dump_read_tensor(DumpReader *reader, const cJSON *json, size_t slot, Tensor *tensor) {
    if (cJSON_IsNull(json))
        return true;
    if (!cJSON_IsObject(json))
        return dump_invalid(reader, "not a tensor");
    int64_t index = (int64_t)slot;
    *tensor = (Tensor){.present = true, .name = "", .param_type = ""};
    if (!dump_read_integer(reader, json, "index", INT32_MAX, &index))
        return false;
    tensor->index = (int32_t)index;
    return dump_read_string(reader, json, "name", &tensor->name) &&
           dump_read_string(reader, json, "param_type", &tensor->param_type) &&
           read_dtype(reader, json, &tensor->dtype) && read_layout(reader, json, tensor) &&
           read_view(reader, json, tensor) && read_constants(reader, json, tensor);
}
