#include "cli/commands/build/setup.h"

#include "backend/choose.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands/dumps.h"
#include "cli/commands/profile_input.h"
#include "cli/options/super_kernel.h"
#include "driver/report.h"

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

static bool open_backend(BuildRun *run) {
    const Options *options = run->options;
    if (!super_kernel_options_flatten(options, &run->super_kernel_options, &run->error))
        return false;
    run->backend =
        backend_open(&(BackendOptions){.soc_version = options->soc_version,
                                       .mode = (CompileMode)options->mode,
                                       .super_kernel = options->super_kernel,
                                       .super_kernel_options = run->super_kernel_options.bytes},
                     &run->error);
    return run->backend;
}

static void open_cache(BuildRun *run) {
    const Options *options = run->options;
    char *folder = options->no_cache ? NULL : options_cache_folder(options);
    if (!folder && !options->no_cache)
        log_warning("HOME is not set, so nothing is cached; set OP_COMPILER_CACHE_DIR");
    cache_open(&run->cache, folder, options->cache_size, options->dry_run);
    free(folder);
}

// For a run that writes no package. One that does checks this once its folder has been made.
static bool check_report(const Options *options, Error *error) {
    bool packs = !options->dry_run && options->shard.count == 0;
    if (packs || !options->report)
        return true;
    return destination_check_file("--report", options->report, error);
}

bool build_setup(BuildRun *run) {
    const Options *options = run->options;
    if (!check_options(options, &run->error) || !check_report(options, &run->error) ||
        !destination_choose(&run->destination, options->output, "static_kernel", &run->error) ||
        !destination_load_key(&run->destination, options->signing_key, &run->error) ||
        !open_backend(run) || !dumps_read(&run->scan, &options->dump_folders, options, &run->error))
        return false;
    log_info("read %s: %s", units_count(run->scan.file_count, "dump").text,
             units_count(run->scan.calls.count, "distinct call").text);
    if (!profile_weigh(&run->spots, &run->scan, options, options->hot_share > 0, &run->error))
        return false;
    PlanOptions plan_options = {.threads = options->jobs,
                                .follow_dumps = options->follow_dumps,
                                .second_keys = options->second_keys,
                                .skip_static = options->skip_static,
                                .excluded_types = &options->excluded_types,
                                .weights = run->spots.weights,
                                .cold = run->spots.cold};
    plan_make(&run->plan, &run->scan, run->backend, &plan_options);
    if (options->shard.count > 0)
        plan_keep_shard(&run->plan, options->shard.index, options->shard.count);
    open_cache(run);
    report_log(&run->plan, OUTCOME_INVALID, OUTCOME_DUPLICATE);
    return true;
}

void build_teardown(BuildRun *run) {
    build_free(&run->build);
    cache_close(&run->cache);
    plan_free(&run->plan);
    hot_spots_free(&run->spots);
    scan_free(&run->scan);
    backend_close(run->backend);
    text_free(&run->super_kernel_options);
    destination_free(&run->destination);
}
