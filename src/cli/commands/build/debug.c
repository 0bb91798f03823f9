// The debug build (-d). Its stdout is the vendor's, line for line; all else goes to stderr.
#include "base/interrupt.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/commands/dumps.h"
#include "driver/debug_build.h"

#include <stdio.h>

typedef struct {
    const Options *options;
    Destination destination;
    DebugBuild build;
    Error error;
} Run;

static const char *option_fault(const Options *options) {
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

static bool check_options(const Options *options, Error *error) {
    const char *fault = option_fault(options);
    if (fault)
        return error_set(error, ERROR_USAGE, "%s", fault);
    if (options->mode >= MODE_TUNE)
        log_warning("a debug build does not tune; ignoring -m");
    if (options->super_kernel)
        log_warning("a debug build makes ordinary kernels; ignoring --enable_super_kernel");
    if (options->report)
        log_warning("a debug build has no report; ignoring --report");
    return true;
}

static bool choose_kernels(Run *run) {
    const Options *options = run->options;
    if (options->kernel_name)
        return debug_build_add_name(&run->build, options->kernel_name, &run->error);
    Scan scan;
    bool ok = dumps_read(&scan, &options->dump_folders, options, &run->error) &&
              debug_build_add_dumps(&run->build, &scan, &options->excluded_types, &run->error);
    scan_free(&scan);
    return ok;
}

static bool show_kernels(Run *run) {
    if (!choose_kernels(run))
        return false;
    Text text = {0};
    for (size_t i = 0; i < run->build.jobs.count; i++) {
        const InstalledKernel *kernel = &run->build.jobs.items[i].kernel;
        text_add_printable(&text, kernel->name);
        text_format(&text, " (%s)\n", kernel->is_static ? "static" : "dynamic");
    }
    command_print(&text);
    return true;
}

static bool compile_and_pack(Run *run) {
    BuildOptions options = {.jobs = (size_t)run->options->jobs,
                            .max_memory = run->options->max_memory,
                            .timeout = run->options->timeout};
    log_note("rebuilding %s for %s", units_count(run->build.jobs.count, "kernel").text,
             run->build.compiler.toolkit.chip);
    if (!debug_build_run(&run->build, &options, &run->destination, &run->error))
        return false;
    log_note("wrote %s; opc's files are beside it, in %s_compile_log/", run->destination.path,
             run->destination.name);
    return true;
}

static bool build(Run *run) {
    puts("debug kernel compile start");
    fflush(stdout);
    bool ok = choose_kernels(run) && destination_prepare(&run->destination, &run->error) &&
              compile_and_pack(run);
    printf("debug compiler %s\n", ok ? "success" : "fail");
    return ok;
}

int command_debug(const Options *options) {
    interrupt_catch();
    Run run = {options};
    bool ok = check_options(options, &run.error) &&
              destination_choose(&run.destination, options->output, "debug_kernel", &run.error) &&
              destination_load_key(&run.destination, options->signing_key, &run.error) &&
              debug_compiler_open(&run.build.compiler, options->soc_version, options->debug_config,
                                  &run.error) &&
              (options->dry_run ? show_kernels(&run) : build(&run));
    int status = ok ? EXIT_DONE : command_fail(&run.error);
    debug_build_free(&run.build);
    destination_free(&run.destination);
    return status;
}
