#include "formats/dump/dump.h"
#include "formats/dump/fields.h"

static size_t count_tensors(const cJSON *slots) {
    size_t count = 0;
    const cJSON *slot;
    cJSON_ArrayForEach (slot, slots) {
        count += cJSON_IsArray(slot) ? MAX((size_t)cJSON_GetArraySize(slot), 1) : 1;
    }
    return count;
}

static bool read_slot(DumpReader *reader, const cJSON *json, size_t number, Slot *slot) {
    slot->is_list = cJSON_IsArray(json);
    slot->count = slot->is_list ? (size_t)cJSON_GetArraySize(json) : 1;
    slot->tensors = arena_allocate(reader->arena, slot->count, sizeof *slot->tensors);
    const cJSON *member = slot->is_list ? json->child : json;
    for (size_t i = 0; i < slot->count; i++, member = member->next)
        if (!dump_read_tensor(reader, member, number, &slot->tensors[i]))
            return false;
    return true;
}

static bool read_side(DumpReader *reader, const cJSON *json, const char *side, Slot *slots) {
    if (json && !cJSON_IsArray(json))
        return dump_invalid(reader, "%ss is not a list", side);
    size_t number = 0;
    for (const cJSON *slot = json ? json->child : NULL; slot; slot = slot->next, number++)
        if (!read_slot(reader, slot, number, &slots[number]))
            return error_at(reader->error, "%s %zu", side, number);
    return true;
}

static bool read_slots(DumpReader *reader, const cJSON *root, Call *call) {
    const cJSON *inputs = dump_member(root, "inputs"), *outputs = dump_member(root, "outputs");
    if (!inputs && !outputs)
        return dump_invalid(reader, "there are neither inputs nor outputs");
    if (count_tensors(inputs) + count_tensors(outputs) > CALL_MOST_TENSORS)
        return dump_invalid(reader, "more tensors than the limit of %d", CALL_MOST_TENSORS);
    call->input_count = (size_t)cJSON_GetArraySize(inputs);
    call->output_count = (size_t)cJSON_GetArraySize(outputs);
    call->slots = arena_allocate(reader->arena, call_slot_count(call), sizeof *call->slots);
    return read_side(reader, inputs, "input", call->slots) &&
           read_side(reader, outputs, "output", call->slots + call->input_count);
}

static bool read_attributes(DumpReader *reader, const cJSON *root, Call *call) {
    const cJSON *list = dump_member(root, "attrs");
    call->has_attributes = list;
    if (!list)
        return true;
    if (!cJSON_IsArray(list))
        return dump_invalid(reader, "attrs is not a list");
    size_t count = (size_t)cJSON_GetArraySize(list);
    if (count > CALL_MOST_ATTRIBUTES)
        return dump_invalid(reader, "more attributes than the limit of %d", CALL_MOST_ATTRIBUTES);
    call->attributes = arena_allocate(reader->arena, count, sizeof *call->attributes);
    for (const cJSON *item = list->child; item; item = item->next, call->attribute_count++) {
        Attribute *attribute = &call->attributes[call->attribute_count];
        if (!dump_read_attribute(reader, item, attribute))
            return error_at(reader->error, "attribute %zu (%.60s)", call->attribute_count,
                            attribute->name);
    }
    return true;
}

static bool read_platform(DumpReader *reader, const cJSON *root, Call *call) {
    const cJSON *platform = dump_member(root, "platform_info");
    call->has_platform = platform;
    if (!platform)
        return true;
    if (!dump_member(platform, "cube_core_cnt") || !dump_member(platform, "vector_core_cnt"))
        return dump_invalid(reader, "platform_info needs cube_core_cnt and vector_core_cnt");
    return dump_read_integer(reader, platform, "cube_core_cnt", INT32_MAX, &call->cube_cores) &&
           dump_read_integer(reader, platform, "vector_core_cnt", INT32_MAX, &call->vector_cores) &&
           dump_read_flag(reader, platform, "pcie_through_flag", &call->pcie_through);
}

static bool read_modes(DumpReader *reader, const cJSON *root, Call *call) {
    const cJSON *deterministic = json_member(root, "deterministic");
    const cJSON *extra = dump_member(root, "extra_params");
    call->deterministic =
        cJSON_IsTrue(deterministic) ||
        (cJSON_IsString(deterministic) && string_equal(deterministic->valuestring, "true"));
    if (extra) {
        Text text = {0};
        json_write_tree(&(JsonWriter){&text, .compact = true}, NULL, extra);
        call->extra_params = arena_string(reader->arena, text_string(&text));
        text_free(&text);
    }
    call->impl_mode = "";
    call->has_deterministic_level = dump_member(root, "deterministic_level");
    return dump_read_string(reader, root, "impl_mode", &call->impl_mode) &&
           dump_read_integer(reader, root, "deterministic_level", INT32_MAX,
                             &call->deterministic_level);
}

static bool read_type(DumpReader *reader, const cJSON *root, Call *call) {
    if (!dump_member(root, "op_type"))
        return dump_invalid(reader, "not an operator dump: there is no op_type");
    if (!dump_read_string(reader, root, "op_type", &call->type))
        return false;
    return call_type_is_valid(call->type) ||
           dump_invalid(reader, "op_type \"%.60s\" is not 1 to %d letters, digits and _",
                        call->type, CALL_LONGEST_TYPE);
}

static DumpNotes read_notes(const cJSON *root, Arena *arena) {
    const char *tune_mode = json_string_member(root, "tune_mode");
    const char *bin_info = json_string_member(root, "bin_info");
    int64_t bin_type;
    if (!json_integer(json_member(root, "bin_type"), &bin_type))
        bin_type = -1;
    return (DumpNotes){
        .tune_only = tune_mode && !string_equal(tune_mode, "all") &&
                     !string_equal(tune_mode, "static_kernel"),
        .ran = (bin_type == 0 ? RAN_STATIC : 0) | (bin_type == 1 ? RAN_DYNAMIC : 0),
        .bin_info = bin_info && *bin_info ? arena_string(arena, bin_info) : NULL,
        .use = graph_use_read(root),
    };
}

bool dump_parse(const char *bytes, size_t size, Call *call, DumpNotes *notes, Error *error) {
    *call = (Call){0};
    cJSON *root = json_parse_bounded(bytes, size, DUMP_MOST_VALUES, error);
    DumpReader reader = {&call->arena, error};
    bool ok = root && read_type(&reader, root, call) && read_slots(&reader, root, call) &&
              read_attributes(&reader, root, call) && read_platform(&reader, root, call) &&
              read_modes(&reader, root, call);
    if (ok && notes)
        *notes = read_notes(root, &call->arena);
    if (!ok)
        call_free(call);
    cJSON_Delete(root);
    return ok;
}
