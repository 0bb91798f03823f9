// The default command. Its stdout is the vendor's, line for line; all else goes to stderr.
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/dry_run.h"
#include "cli/dumps.h"
#include "cli/gains.h"
#include "cli/profile_input.h"
#include "cli/super_kernel.h"
#include "driver/compile_log.h"
#include "driver/pack.h"
#include "driver/report.h"

#include <stdio.h>

typedef struct {
    const Options *options;
    double start;
    Destination destination;
    Text super_kernel_options;
    Backend *backend;
    Cache cache;
    Scan scan;
    HotSpots spots;
    Plan plan;
    Build build;
    Error error;
} Run;

// With --json, stdout has the report instead.
PRINTF_LIKE(2) static void say(const Run *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!run->options->json)
        vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
}

static bool check_options(const Options *options, Error *error) {
    if (options->dump_folders.count == 0)
        return error_set(error, ERROR_USAGE,
                         "name the dumps and the chip, as in: op_compiler -p DIR -v host "
                         "(--help says more)");
    if (options->shard.count > 0 && options->no_cache)
        return error_set(error, ERROR_USAGE, "--shard compiles into the cache; drop --no-cache");
    return options->soc_version ||
           error_set(error, ERROR_USAGE,
                     "name the chip with -v, such as -v Ascend910B3 or -v host");
}

static bool open_backend(Run *run) {
    const Options *options = run->options;
    if (!super_kernel_options_flatten(options, &run->super_kernel_options, &run->error))
        return false;
    run->backend =
        backend_open(&(BackendOptions){options->soc_version, (CompileMode)options->mode,
                                       options->super_kernel, run->super_kernel_options.bytes},
                     &run->error);
    return run->backend;
}

static void open_cache(Run *run) {
    const Options *options = run->options;
    char *folder = options->no_cache ? NULL : options_cache_folder(options);
    if (!folder && !options->no_cache)
        log_warning("HOME is not set, so nothing is cached; set OP_COMPILER_CACHE_DIR");
    cache_open(&run->cache, folder, options->cache_size, options->dry_run);
    free(folder);
}

static bool make_plan(Run *run) {
    const Options *options = run->options;
    if (!check_options(options, &run->error) ||
        !destination_choose(&run->destination, options->output, "static_kernel", &run->error) ||
        !destination_load_key(&run->destination, options->signing_key, &run->error) ||
        !open_backend(run) || !dumps_read(&run->scan, &options->dump_folders, options, &run->error))
        return false;
    log_info("read %s: %s", units_count(run->scan.file_count, "dump").text,
             units_count(run->scan.calls.count, "distinct call").text);
    if (!profile_weigh(&run->spots, &run->scan, options, options->hot_share > 0, &run->error))
        return false;
    PlanOptions plan_options = {options->follow_dumps, options->second_keys,
                                options->skip_static,  &options->excluded_types,
                                run->spots.weights,    run->spots.cold};
    plan_make(&run->plan, &run->scan, run->backend, &plan_options);
    if (options->shard.count > 0)
        plan_keep_shard(&run->plan, options->shard.index, options->shard.count);
    open_cache(run);
    report_log(&run->plan, OUTCOME_INVALID, OUTCOME_DUPLICATE);
    return true;
}

static bool check_outcome(Run *run, Tally tally) {
    if (run->scan.file_count == 0)
        return error_set(&run->error, ERROR_FAILED, "there is no .json file under %s",
                         run->options->dump_folders.items[0]);
    if (tally.built + tally.planned == 0 && plan_count_jobs(&run->plan, OUTCOME_OTHER_SHARD) == 0)
        return error_set(&run->error, ERROR_FAILED, "no package: %s",
                         tally.failed > 0 ? "no kernel could be built"
                                          : "every call is skipped or excluded");
    return !run->options->strict || tally.failed == 0 ||
           error_set(&run->error, ERROR_FAILED, "no package: --strict, and %zu of %zu failed",
                     tally.failed, tally.failed + tally.built + tally.planned);
}

// A report that cannot be saved does not undo a package, and must not hide another error.
static void report(const Run *run, bool packed) {
    const char *package = packed ? run->destination.path : NULL;
    Text text = {0};
    Error error;
    if (run->options->json)
        report_write_json(&run->plan, package, &text);
    command_print(&text);
    if (run->options->report && !report_save(&run->plan, package, run->options->report, &error))
        log_error("--report: %s", error.message);
}

static bool run_jobs(Run *run) {
    const Options *options = run->options;
    BuildOptions build_options = {(size_t)options->jobs, options->max_memory, options->timeout,
                                  options->dry_run, options->tune_seconds};
    if (!build_run(&run->build, &run->plan, run->backend, &run->cache, &build_options, &run->error))
        return false;
    report_log(&run->plan, OUTCOME_FAILED, OUTCOME_FAILED);
    gains_print(&run->plan);
    return true;
}

static bool build_shard(Run *run) {
    const Plan *plan = &run->plan;
    if (!run_jobs(run))
        return false;
    size_t compiled = plan_count_jobs(plan, OUTCOME_COMPILED),
           cached = plan_count_jobs(plan, OUTCOME_CACHED);
    size_t failed = plan_count_jobs(plan, OUTCOME_FAILED);
    say(run, "[op_compiler] shard %zu/%zu: %zu compiled, %zu cached, %zu failed\n",
        run->options->shard.index, run->options->shard.count, compiled, cached, failed);
    report(run, false);
    if (compiled > 0 && (!run->cache.root || run->cache.store_failed))
        return error_set(&run->error, ERROR_FAILED,
                         "this shard's kernels are not all in the cache");
    if (failed > 0 && compiled + cached == 0)
        return error_set(&run->error, ERROR_FAILED, "no kernel of this shard could be built");
    return check_outcome(run, plan_tally(plan));
}

static bool show_plan(Run *run) {
    if (!run_jobs(run))
        return false;
    if (!run->options->json)
        dry_run_print(&run->plan);
    report(run, false);
    return check_outcome(run, plan_tally(&run->plan));
}

static void keep_logs(const Run *run, Tally tally) {
    Error error;
    if (tally.failed == 0 && log_level() != LOG_DEBUG)
        compile_log_clear(&run->destination);
    else if (!compile_log_write(&run->build, &run->destination, &error))
        log_warning("%s", error.message);
}

static void say_success(const Run *run, Tally tally) {
    size_t total = tally.built + tally.failed;
    if (tally.failed > 0)
        say(run,
            "[summary] %zu/%zu JSON files compiled successfully, check %s_compile_log/summary.txt "
            "for further details\n",
            tally.built, total, run->destination.name);
    else if (log_level() != LOG_DEBUG)
        say(run, "[summary] %zu/%zu JSON files compiled successfully.\n", total, total);
    say(run, "generate run package %s.run success\n", run->destination.name);
}

static bool compile_and_pack(Run *run) {
    if (!run_jobs(run))
        return false;
    Tally tally = plan_tally(&run->plan);
    keep_logs(run, tally);
    if (!check_outcome(run, tally) || !pack_write(&run->build, &run->destination, &run->error))
        return false;
    log_note("wrote %s in %s: %zu compiled, %zu from the cache", run->destination.path,
             units_duration(clock_seconds() - run->start).text,
             plan_count_jobs(&run->plan, OUTCOME_COMPILED),
             plan_count_jobs(&run->plan, OUTCOME_CACHED));
    say_success(run, tally);
    return true;
}

static bool build(Run *run) {
    if (!destination_prepare(&run->destination, &run->error) ||
        (run->options->report &&
         !destination_check_file("--report", run->options->report, &run->error)))
        return false;
    say(run, "[op_compiler] static kernel compile start\n");
    if (run->backend->notice)
        say(run, "%s\n", run->backend->notice);
    bool ok = compile_and_pack(run);
    say(run, "[op_compiler] static kernel compile %s\n", ok ? "success" : "fail");
    report(run, ok);
    return ok;
}

int command_build(const Options *options) {
    if (options->count)
        return command_count(options);
    if (options->debug_config || options->kernel_name)
        return command_debug(options);
    interrupt_catch();
    Run run = {options, clock_seconds()};
    bool ok = make_plan(&run) && (options->dry_run           ? show_plan(&run)
                                  : options->shard.count > 0 ? build_shard(&run)
                                                             : build(&run));
    int status = ok ? EXIT_DONE : command_fail(&run.error);
    build_free(&run.build);
    cache_close(&run.cache);
    plan_free(&run.plan);
    hot_spots_free(&run.spots);
    scan_free(&run.scan);
    backend_close(run.backend);
    text_free(&run.super_kernel_options);
    destination_free(&run.destination);
    return status;
}
