// The default command: a build, one shard of it, or a dry run.
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "cli/commands/build/output.h"
#include "cli/commands/commands.h"
#include "cli/options/super_kernel.h"
#include "jobs/resources.h"

static const char *static_fault(const Options *options) {
    if (options->dump_folders.count == 0)
        return "name the dumps and the chip, as in: op_compiler -p DIR -v host (--help says more)";
    if (options->shard.count > 0 && options->no_cache)
        return "--shard compiles into the cache; drop --no-cache";
    return options->soc_version ? NULL : "name the chip with -v, such as -v Ascend910B3 or -v host";
}

static const char *debug_fault(const Options *options) {
    bool has_dumps = options->dump_folders.count > 0;
    if (!options->debug_config)
        return "-k names a kernel for a debug build, and needs -d FILE";
    if (options->kernel_name && has_dumps)
        return "-k and -p exclude each other; name the kernels in one way";
    if (!has_dumps && !(options->kernel_name && *options->kernel_name))
        return "-d needs the kernels to rebuild: -k NAME or -p DIR";
    if (options->shard.count > 0)
        return "--shard compiles into the cache, which a debug build does not use";
    if (options->json)
        return "a debug build has no report; drop --json";
    return options->soc_version ? NULL : "name the chip with -v, such as -v Ascend910B3";
}

static bool check_options(const Options *options, Text *super_kernel_options, Error *error) {
    bool is_debug = options->debug_config || options->kernel_name;
    const char *fault = is_debug ? debug_fault(options) : static_fault(options);
    if (fault)
        return error_set(error, ERROR_USAGE, "%s", fault);
    if (!is_debug)
        return super_kernel_options_flatten(options, super_kernel_options, error);

    if (options->mode >= MODE_TUNE)
        log_warning("a debug build does not tune; ignoring -m");
    if (options->super_kernel)
        log_warning("a debug build makes ordinary kernels; ignoring --enable_super_kernel");
    if (options->report)
        log_warning("a debug build has no report; ignoring --report");
    return true;
}

// NULL if there is to be none.
static const char *report_path(const Options *options) {
    return options->debug_config ? NULL : options->report;
}

static bool drive(const Options *options, const char *super_kernel_options, Error *error) {
    char *cache_folder = options_cache_folder(options);
    DriverOptions driver_options = {
        .inputs = command_inputs(options),
        .kernel_name = options->kernel_name,
        .backend = {.soc_version = options->soc_version,
                    .mode = (CompileMode)options->mode,
                    .super_kernel = options->super_kernel,
                    .super_kernel_options = super_kernel_options,
                    .debug_config = options->debug_config,
                    .warm_opc = options->warm_opc,
                    .variables = {&options->key_env, &options->ignore_env}},
        .plan = {.follow_dumps = options->follow_dumps,
                 .second_keys = options->second_keys,
                 .skip_static = options->skip_static},
        .build = {.jobs = (size_t)options->jobs,
                  .max_memory = options->max_memory,
                  .timeout = options->timeout,
                  .dry_run = options->dry_run,
                  .tune_seconds = options->tune_seconds,
                  .run_threads = (size_t)options->run_threads},
        .shard_index = options->shard.index,
        .shard_count = options->shard.count,
        .strict = options->strict,
        .use_cache = !options->no_cache,
        .cache_folder = cache_folder,
        .cache_size = options->cache_size,
        .remote_cache = options->remote_cache,
        .remote_read_only = options->remote_read_only,
        .remote_keys = &options->remote_keys,
        .output = options->output,
        .signing_key = options->signing_key,
        .report = report_path(options),
    };
    BuildOutput output = {options->json, clock_seconds()};
    DriverListener listener = build_output_listener(&output, options->debug_config != NULL);
    bool ok = driver_run(&driver_options, &listener, error);
    free(cache_folder);
    return ok;
}

int command_build(const Options *options) {
    resources_spare_address_space();
    if (options->count)
        return command_count(options);

    interrupt_catch();
    Error error;
    if (report_path(options) && !report_withdraw(report_path(options), &error))
        return command_fail(&error);

    Text super_kernel_options = {0};
    bool ok = check_options(options, &super_kernel_options, &error) &&
              drive(options, super_kernel_options.bytes, &error);
    text_free(&super_kernel_options);
    return ok ? EXIT_DONE : command_fail(&error);
}
