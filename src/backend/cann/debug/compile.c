#include "backend/cann/debug/compile.h"

#include "backend/cann/opc.h"

// Where opc wrote no `supportInfo`, the static build made one in the words of a dump.
static const char *opc_member_name(const char *name) {
    const char *const renamed[][2] = {{dump_dialect.param_type, opc_dialect.param_type},
                                      {dump_dialect.const_data, opc_dialect.const_data},
                                      {dump_dialect.origin_shape, opc_dialect.origin_shape},
                                      {dump_dialect.origin_format, opc_dialect.origin_format}};
    for (size_t i = 0; name && i < COUNT_OF(renamed); i++)
        if (string_equal(name, renamed[i][0]))
            return renamed[i][1];
    return name;
}

static void write_for_opc(JsonWriter *writer, const cJSON *value) {
    const char *name = opc_member_name(value->string), *string = json_string(value);
    bool is_object = cJSON_IsObject(value);
    if (is_object || cJSON_IsArray(value)) {
        (is_object ? json_open_object : json_open_array)(writer, name);
        for (const cJSON *item = value->child; item; item = item->next)
            write_for_opc(writer, item);
        (is_object ? json_close_object : json_close_array)(writer);
    } else if (name && string && string_equal(name, "dtype") &&
               string_equal(string, dump_dialect.float32)) {
        json_write_string(writer, name, opc_dialect.float32);
    } else {
        json_write_tree(writer, name, value);
    }
}

// The modes and platform that the installed kernel was built for; the call has no operands.
static Call recall_platform(const InstalledKernel *kernel) {
    const cJSON *platform = json_member(kernel->description, "platformInfo");
    Call call = {.deterministic = kernel->deterministic};
    if (!kernel->is_static)
        return call;
    call.has_platform = json_integer(json_member(platform, "cubeCoreCnt"), &call.cube_cores) &&
                        json_integer(json_member(platform, "vectorCoreCnt"), &call.vector_cores);
    call.has_deterministic_level =
        json_integer(json_member(platform, "deterministicLevel"), &call.deterministic_level);
    return call;
}

static void write_entry(JsonWriter *writer, const InstalledKernel *kernel, const Call *platform) {
    const cJSON *support = json_member(kernel->description, "supportInfo");
    const char *impl_mode = json_string_member(support, "impl_mode");
    if (!impl_mode)
        impl_mode = json_string_member(support, "implMode");

    json_write_string(writer, "bin_filename", kernel->name);
    if (impl_mode && opc_impl_mode(impl_mode))
        json_write_string(writer, "impl_mode", opc_impl_mode(impl_mode));
    if (platform->has_deterministic_level && !json_member(support, "deterministic_level"))
        json_write_integer(writer, "deterministic_level", platform->deterministic_level);
    if (platform->has_platform && !json_member(support, "extra_settings"))
        opc_write_settings(writer, platform, &(SuperKernel){0}, false);
    for (const cJSON *member = support->child; member; member = member->next)
        if (!string_equal(member->string, "bin_filename") &&
            !string_equal(member->string, "impl_mode"))
            write_for_opc(writer, member);
}

static void write_input(const InstalledKernel *kernel, const Call *platform, Text *input) {
    JsonWriter writer = {input};
    json_open_object(&writer, NULL);
    json_write_string(&writer, "op_type", kernel->type);
    json_open_array(&writer, "op_list");
    json_open_object(&writer, NULL);
    write_entry(&writer, kernel, platform);
    json_close_object(&writer);
    json_close_array(&writer);
    json_close_object(&writer);
}

static void add_flags(const Toolkit *toolkit, const Strings *debug_words,
                      const InstalledKernel *kernel, const Call *platform, Strings *flags) {
    Text words = {0};
    strings_join(debug_words, ",", &words);
    strings_format(flags, "--op_mode=%s", kernel->is_static ? "static" : "dynamic");
    opc_add_flags(toolkit, platform, false, flags);
    strings_format(flags, "--op_debug_config=%s", text_string(&words));
    text_free(&words);
}

// The runtime needs a `supportInfo`, and the installed kernel's still holds.
static void restore_support_info(const InstalledKernel *kernel, Text *description) {
    Error ignored;
    cJSON *json = json_parse(text_string(description), description->size, &ignored);
    if (cJSON_IsObject(json) && !json_member(json, "supportInfo")) {
        cJSON_AddItemReferenceToObject(json, "supportInfo",
                                       cJSON_GetObjectItem(kernel->description, "supportInfo"));
        text_truncate(description, 0);
        json_write_tree(&(JsonWriter){description}, NULL, json);
    }
    cJSON_Delete(json);
}

bool debug_compile(const Toolkit *toolkit, const Strings *debug_words,
                   const InstalledKernel *kernel, Attempt *attempt, Error *error) {
    OpcJob job = {kernel->name};
    Call platform = recall_platform(kernel);
    write_input(kernel, &platform, &job.input);
    add_flags(toolkit, debug_words, kernel, &platform, &job.flags);
    bool ok = opc_run(toolkit, &job, attempt, error);
    if (ok)
        restore_support_info(kernel, &attempt->files.description);
    opc_job_free(&job);
    return ok;
}
