#include "backend/cann/opc.h"

#include "backend/cann/outputs.h"
#include "base/file.h"
#include "base/log.h"

#include <inttypes.h>
#include <string.h>

#define SUPER_KERNEL_FLAG "--op_relocatable_kernel_binary"

const DumpDialect opc_dialect = {.float32 = "float32",
                                 .param_type = "paramType",
                                 .const_data = "const_value",
                                 .origin_shape = "ori_shape",
                                 .origin_format = "ori_format"};

static bool has_9x_flags(const Toolkit *toolkit) {
    return toolkit->release >= TOOLKIT_RELEASE(9, 0);
}

// Every opc whose source is public knows --debug_dir and --aicore_num, so an unknown one gets them.
static bool takes_core_count(const Toolkit *toolkit) {
    return has_9x_flags(toolkit) || toolkit->release == 0;
}

// Operators reject an empty mode, and ignore one that they do not know.
const char *opc_impl_mode(const char *impl_mode) {
    if (string_equal(impl_mode, "enable_float32_execution"))
        return "enable_float_32_execution";
    if (string_equal(impl_mode, "enable_hi_float32_execution"))
        return "enable_hi_float_32_execution";
    return *impl_mode ? impl_mode : NULL;
}

// opc finds attributes by name, and silently takes the default of one that it does not find.
bool opc_check_attributes(const Call *call, Error *error) {
    for (size_t i = 0; i < call->attribute_count; i++) {
        const char *name = call->attributes[i].name;
        if (!*name)
            return error_set(error, ERROR_INVALID, "attribute %zu " OPC_NAMELESS, i);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (string_equal(name, call->attributes[earlier].name))
                return error_set(error, ERROR_INVALID,
                                 "attributes %zu and %zu are both named %.60s", earlier, i, name);
    }
    return true;
}

static void open_setting(JsonWriter *writer, const char *key) {
    json_open_object(writer, NULL);
    json_write_string(writer, "key", key);
    json_write_string(writer, "type", "addition");
}

static void write_true_setting(JsonWriter *writer, const char *key) {
    open_setting(writer, key);
    json_write_bool(writer, "value", true);
    json_close_object(writer);
}

static void write_core_setting(JsonWriter *writer, const char *key, int64_t count) {
    char *digits = string_format("%" PRId64, count);
    open_setting(writer, key);
    json_write_string(writer, "value", digits);
    json_close_object(writer);
    free(digits);
}

static void write_super_kernel_settings(JsonWriter *writer, const char *options) {
    open_setting(writer, "super_kernel_sub_info");
    json_open_object(writer, "value");
    json_write_bool(writer, "enable_super_kernel", true);
    json_write_string(writer, "super_kernel_options", options);
    json_write_string(writer, "super_kernel_sub_loc", "middle");
    json_close_object(writer);
    json_close_object(writer);
    write_true_setting(writer, "super_kernel_sub_combine");
}

void opc_write_settings(JsonWriter *writer, const Call *call, const SuperKernel *super_kernel,
                        bool pcie_through) {
    json_open_array(writer, "extra_settings");
    if (super_kernel->enabled)
        write_super_kernel_settings(writer, super_kernel->options);
    if (call->has_platform) {
        write_core_setting(writer, "_op_aicore_num", call->cube_cores);
        write_core_setting(writer, "_op_vectorcore_num", call->vector_cores);
    }
    if (pcie_through)
        write_true_setting(writer, "pcie_through_flag");
    json_close_array(writer);
}

void opc_add_flags(const Toolkit *toolkit, const Call *call, bool super_kernel, Strings *flags) {
    strings_format(flags, "--soc_version=%s", toolkit->chip);
    // opc ignores the determinism in its input, and by default builds the other twin.
    strings_format(flags, "--deterministic=%s", call->deterministic ? "true" : "false");
    if (super_kernel)
        strings_add(flags, SUPER_KERNEL_FLAG "=True");
    if (takes_core_count(toolkit) && call->cube_cores > 0)
        strings_format(flags, "--aicore_num=%" PRId64, call->cube_cores);
}

OpcJob opc_job_make(const Toolkit *toolkit, const Call *call, const char *name,
                    const SuperKernel *super_kernel, bool pcie_through) {
    OpcJob job = {name};
    JsonWriter writer = {&job.input, .compact = true};
    json_open_object(&writer, NULL);
    json_write_string(&writer, "op_type", call->type);
    json_open_array(&writer, "op_list");
    json_open_object(&writer, NULL);
    json_write_string(&writer, "bin_filename", name);
    dump_write_operands(&writer, call, &opc_dialect);
    Call respelled = *call;
    respelled.impl_mode = opc_impl_mode(call->impl_mode);
    dump_write_modes(&writer, &respelled);
    json_write_string(&writer, "tune_mode", "all");
    opc_write_settings(&writer, call, super_kernel, pcie_through);
    json_close_object(&writer);
    json_close_array(&writer);
    json_close_object(&writer);
    strings_add(&job.flags, "--op_mode=static");
    opc_add_flags(toolkit, call, super_kernel->enabled, &job.flags);
    return job;
}

void opc_job_free(OpcJob *job) {
    text_free(&job->input);
    strings_free(&job->flags);
}

// The program runs in another folder, where the user's relative paths would mean something else.
static void pin_paths(const char *variable, Strings *environment) {
    Strings paths = {0};
    Text joined = {0};
    if (!environment_value(variable))
        return;
    strings_split(&paths, environment_value(variable), ":");
    for (size_t i = 0; i < paths.count; i++) {
        char *absolute = path_absolute(paths.items[i]);
        text_format(&joined, "%s%s", i > 0 ? ":" : "", absolute);
        free(absolute);
    }
    strings_format(environment, "%s=%s", variable, text_string(&joined));
    text_free(&joined);
    strings_free(&paths);
}

void toolkit_command_start(Attempt *attempt, const char *program) {
    static const char *const path_variables[] = {
        "ASCEND_OPP_PATH",   "ASCEND_HOME_PATH", "ASCEND_CUSTOM_OPP_PATH",
        "ASCEND_CACHE_PATH", "TUNE_BANK_PATH",   "PATH",
        "PYTHONPATH",        "LD_LIBRARY_PATH",  "TVM_LIBRARY_PATH",
        "BISHENG_REAL_PATH"};
    Command *command = &attempt->command;
    *command = (Command){.folder = attempt->folder, .timeout = attempt->timeout};
    strings_add(&command->arguments, program);
    // Without errors in its log, a failure would have no reason.
    strings_format(&command->arguments, "--log=%s", log_level_names[MIN(log_level(), LOG_ERROR)]);
    strings_add(&command->environment, "ASCEND_SLOG_PRINT_TO_STDOUT=1");
    for (size_t i = 0; i < COUNT_OF(path_variables); i++)
        pin_paths(path_variables[i], &command->environment);
}

static bool run_command(const ForkServer *server, Attempt *attempt, Error *error) {
    if (server)
        return fork_server_run(server, &attempt->command, &attempt->result, error);
    return process_run(&attempt->command, &attempt->result, error);
}

// Without a server, in a fresh process.
static bool run_job(const Toolkit *toolkit, const ForkServer *server, const OpcJob *job,
                    Attempt *attempt, Error *error) {
    char *input = path_join(attempt->folder, "input.json");
    char *output = path_join(attempt->folder, "output");
    Strings *arguments = &attempt->command.arguments;
    toolkit_command_start(attempt, toolkit->opc);
    strings_format(arguments, "--input_param=%s", input);
    strings_format(arguments, "--output=%s", output);
    if (takes_core_count(toolkit))
        strings_format(arguments, "--debug_dir=%s", attempt->folder);
    for (size_t i = 0; i < job->flags.count; i++)
        strings_add(arguments, job->flags.items[i]);
    bool ok = file_write(input, job->input.bytes, job->input.size, error) &&
              folder_create(output, error) && run_command(server, attempt, error) &&
              outputs_collect("opc", output, job->name, attempt, error);
    free(output);
    free(input);
    return ok;
}

bool opc_run(const Toolkit *toolkit, const OpcJob *job, Attempt *attempt, Error *error) {
    return run_job(toolkit, NULL, job, attempt, error);
}

bool opc_run_forked(const Toolkit *toolkit, const ForkServer *server, const OpcJob *job,
                    Attempt *attempt, Error *error) {
    return run_job(toolkit, server, job, attempt, error);
}

// The flag came somewhere between 8.1 and 9.0, so for those releases opc is asked.
bool opc_ask_super_kernels(const Toolkit *toolkit, bool *known, Error *error) {
    *known = has_9x_flags(toolkit);
    if (*known || (toolkit->release > 0 && toolkit->release <= TOOLKIT_RELEASE(8, 1)))
        return true;

    Command command = {.timeout = 120};
    ProcessResult result = {0};
    strings_add(&command.arguments, toolkit->opc);
    strings_add(&command.arguments, "--help");
    bool ok = process_run(&command, &result, error);
    // Help that was cut short says nothing about the flag.
    if (ok && (result.signal || result.timed_out))
        ok = process_check(&result, "opc --help", error);
    *known = strstr(text_string(&result.output), SUPER_KERNEL_FLAG) != NULL;
    text_free(&result.output);
    command_free(&command);
    return ok;
}
