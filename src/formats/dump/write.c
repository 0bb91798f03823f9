#include "formats/dump/dump.h"

const DumpDialect dump_dialect = {.float32 = "float",
                                  .param_type = "param_type",
                                  .const_data = "const_data",
                                  .origin_shape = "origin_shape",
                                  .origin_format = "origin_format"};

static void write_dims(JsonWriter *writer, const char *name, Integers dims) {
    json_write_integers(writer, name, dims.items, dims.count);
}

static void write_constants(JsonWriter *writer, const char *name, const Tensor *tensor) {
    json_open_array(writer, name);
    for (size_t i = 0; i < tensor->constants.count; i++) {
        int64_t value = tensor->constants.items[i];
        if (dtype_is_float(tensor->dtype))
            json_write_double(writer, NULL, real_from_bits(value));
        else if (tensor->dtype == DTYPE_UINT64)
            json_write_unsigned(writer, NULL, (uint64_t)value);
        else
            json_write_integer(writer, NULL, value);
    }
    json_close_array(writer);
}

static void write_origin_format(JsonWriter *writer, const char *name, const Tensor *tensor) {
    const char *format = format_name(tensor->origin_format);
    if (tensor->origin_sub_format == 0) {
        json_write_string(writer, name, format);
        return;
    }
    char *spelled = string_format("%s:%d", format, tensor->origin_sub_format);
    json_write_string(writer, name, spelled);
    free(spelled);
}

// Members are written in the order of their names, as CANN's runtime does.
static void write_tensor(JsonWriter *writer, const Tensor *tensor, const DumpDialect *dialect) {
    json_open_object(writer, NULL);
    if (tensor->c0_format)
        json_write_integer(writer, "c0_format", tensor->c0_format);
    if (tensor->no_constants && dialect == &dump_dialect)
        json_write_string(writer, dialect->const_data, "NULL");
    else if (tensor->value_depend)
        write_constants(writer, dialect->const_data, tensor);
    json_write_string(writer, "dtype",
                      tensor->dtype == DTYPE_FLOAT ? dialect->float32 : dtype_name(tensor->dtype));
    json_write_string(writer, "format", format_name(tensor->format));
    json_write_integer(writer, "index", tensor->index);
    if (tensor->view != VIEW_UNSTATED)
        json_write_bool(writer, "is_view", tensor->view == VIEW_TRUE);
    json_write_string(writer, "name", tensor->name);
    if (tensor->has_offset)
        json_write_integer(writer, "offset", tensor->offset);
    write_origin_format(writer, dialect->origin_format, tensor);
    write_dims(writer, dialect->origin_shape, tensor->origin_shape);
    json_write_string(writer, dialect->param_type, tensor->param_type);
    write_dims(writer, "shape", tensor->shape);
    if (tensor->view == VIEW_TRUE || tensor->stride.count > 0)
        write_dims(writer, "stride", tensor->stride);
    if (tensor->sub_format)
        json_write_integer(writer, "sub_format", tensor->sub_format);
    json_write_bool(writer, "value_depend", tensor->value_depend);
    json_close_object(writer);
}

static void write_slots(JsonWriter *writer, const char *name, const Slot *slots, size_t count,
                        const DumpDialect *dialect) {
    json_open_array(writer, name);
    for (size_t i = 0; i < count; i++) {
        if (slots[i].is_list)
            json_open_array(writer, NULL);
        for (size_t member = 0; member < slots[i].count; member++) {
            if (slots[i].tensors[member].present)
                write_tensor(writer, &slots[i].tensors[member], dialect);
            else
                json_write_raw(writer, NULL, "null");
        }
        if (slots[i].is_list)
            json_close_array(writer);
    }
    json_close_array(writer);
}

static void write_scalar(JsonWriter *writer, const char *name, AttributeKind kind, int64_t value) {
    if (kind == ATTRIBUTE_BOOL)
        json_write_bool(writer, name, value);
    else if (kind == ATTRIBUTE_INTEGER)
        json_write_integer(writer, name, value);
    else
        json_write_double(writer, name, real_from_bits(value));
}

static void write_list(JsonWriter *writer, const Attribute *attribute) {
    const int64_t *values = attribute->values.items;
    json_open_array(writer, "value");
    for (size_t i = 0; attribute->nesting == 1 && i < attribute->values.count; i++)
        write_scalar(writer, NULL, attribute->kind, values[i]);
    for (size_t row = 0; row < attribute->row_sizes.count; row++) {
        json_write_integers(writer, NULL, values, (size_t)attribute->row_sizes.items[row]);
        values += attribute->row_sizes.items[row];
    }
    json_close_array(writer);
}

static void write_attribute(JsonWriter *writer, const Attribute *attribute, size_t index,
                            const DumpDialect *dialect) {
    bool is_float = string_equal(attribute->dtype, "float");
    json_open_object(writer, NULL);
    json_write_string(writer, "dtype", is_float ? dialect->float32 : attribute->dtype);
    json_write_unsigned(writer, "index", index);
    json_write_string(writer, "name", attribute->name);
    if (attribute->kind == ATTRIBUTE_STRING)
        json_write_string(writer, "value", attribute->string);
    else if (attribute->nesting == 0)
        write_scalar(writer, "value", attribute->kind, attribute->values.items[0]);
    else
        write_list(writer, attribute);
    json_close_object(writer);
}

static void write_attributes(JsonWriter *writer, const Call *call, const DumpDialect *dialect) {
    if (!call->has_attributes)
        return;
    json_open_array(writer, "attrs");
    for (size_t i = 0; i < call->attribute_count; i++)
        write_attribute(writer, &call->attributes[i], i, dialect);
    json_close_array(writer);
}

void dump_write_operands(JsonWriter *writer, const Call *call, const DumpDialect *dialect) {
    write_attributes(writer, call, dialect);
    write_slots(writer, "inputs", call->slots, call->input_count, dialect);
    write_slots(writer, "outputs", call->slots + call->input_count, call->output_count, dialect);
}

void dump_write_modes(JsonWriter *writer, const Call *call) {
    json_write_string(writer, "deterministic", call->deterministic ? "true" : "false");
    if (call->has_deterministic_level)
        json_write_integer(writer, "deterministic_level", call->deterministic_level);
    if (call->extra_params)
        json_write_raw(writer, "extra_params", call->extra_params);
    if (call->impl_mode)
        json_write_string(writer, "impl_mode", call->impl_mode);
}

static void write_platform(JsonWriter *writer, const Call *call) {
    json_open_object(writer, "platform_info");
    json_write_integer(writer, "cube_core_cnt", call->cube_cores);
    if (call->pcie_through)
        json_write_bool(writer, "pcie_through_flag", true);
    json_write_integer(writer, "vector_core_cnt", call->vector_cores);
    json_close_object(writer);
}

void dump_write_members(JsonWriter *writer, const Call *call, const DumpNotes *notes) {
    write_attributes(writer, call, &dump_dialect);
    if (notes && notes->bin_info)
        json_write_string(writer, "bin_info", notes->bin_info);
    if (notes && notes->ran)
        json_write_integer(writer, "bin_type", notes->ran & RAN_DYNAMIC ? 1 : 0);
    dump_write_modes(writer, call);
    if (notes)
        graph_use_write(writer, notes->use);
    write_slots(writer, "inputs", call->slots, call->input_count, &dump_dialect);
    json_write_string(writer, "op_type", call->type);
    write_slots(writer, "outputs", call->slots + call->input_count, call->output_count,
                &dump_dialect);
    if (call->has_platform)
        write_platform(writer, call);
    json_write_string(writer, "tune_mode", notes && notes->tune_only ? "tune" : "all");
}

void dump_write(const Call *call, const DumpNotes *notes, Text *text) {
    JsonWriter writer = {text};
    json_open_object(&writer, NULL);
    dump_write_members(&writer, call, notes);
    json_close_object(&writer);
}
