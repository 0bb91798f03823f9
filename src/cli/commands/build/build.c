// The default command: a build, one shard of it, or a dry run.
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands/build/dry_run.h"
#include "cli/commands/build/gains.h"
#include "cli/commands/build/output.h"
#include "cli/commands/commands.h"
#include "driver/compile_log.h"
#include "driver/pack.h"
#include "driver/report.h"
#include "jobs/resources.h"

static bool check_outcome(BuildRun *run, Tally tally) {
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

static bool run_jobs(BuildRun *run) {
    const Options *options = run->options;
    BuildOptions build_options = {.jobs = (size_t)options->jobs,
                                  .max_memory = options->max_memory,
                                  .timeout = options->timeout,
                                  .dry_run = options->dry_run,
                                  .tune_seconds = options->tune_seconds};
    if (!build_run(&run->build, &run->plan, run->backend, &run->cache, &build_options, &run->error))
        return false;
    report_log(&run->plan, OUTCOME_FAILED, OUTCOME_FAILED);
    gains_print(&run->plan);
    return true;
}

static bool build_shard(BuildRun *run) {
    const Plan *plan = &run->plan;
    if (!run_jobs(run))
        return false;
    size_t compiled = plan_count_jobs(plan, OUTCOME_COMPILED),
           cached = plan_count_jobs(plan, OUTCOME_CACHED);
    size_t failed = plan_count_jobs(plan, OUTCOME_FAILED);
    build_say(run, "[op_compiler] shard %zu/%zu: %zu compiled, %zu cached, %zu failed\n",
              run->options->shard.index, run->options->shard.count, compiled, cached, failed);
    build_report(run, false);
    if (compiled > 0 && (!run->cache.root || run->cache.store_failed))
        return error_set(&run->error, ERROR_FAILED,
                         "this shard's kernels are not all in the cache");
    if (failed > 0 && compiled + cached == 0)
        return error_set(&run->error, ERROR_FAILED, "no kernel of this shard could be built");
    return check_outcome(run, plan_tally(plan));
}

static bool show_plan(BuildRun *run) {
    if (!run_jobs(run))
        return false;
    if (!run->options->json)
        dry_run_print(&run->plan);
    build_report(run, false);
    return check_outcome(run, plan_tally(&run->plan));
}

static void keep_logs(const BuildRun *run, Tally tally) {
    Error error;
    if (tally.failed == 0 && log_level() != LOG_DEBUG)
        compile_log_clear(&run->destination);
    else if (!compile_log_write(&run->build, &run->destination, &error))
        log_warning("%s", error.message);
}

static bool compile_and_pack(BuildRun *run) {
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
    build_say_success(run, tally);
    return true;
}

static bool build(BuildRun *run) {
    if (!destination_prepare(&run->destination, &run->error) ||
        (run->options->report &&
         !destination_check_file("--report", run->options->report, &run->error)))
        return false;
    build_say(run, "[op_compiler] static kernel compile start\n");
    if (run->backend->notice)
        build_say(run, "%s\n", run->backend->notice);
    bool ok = compile_and_pack(run);
    build_say(run, "[op_compiler] static kernel compile %s\n", ok ? "success" : "fail");
    build_report(run, ok);
    return ok;
}

int command_build(const Options *options) {
    resources_spare_address_space();
    if (options->count)
        return command_count(options);
    if (options->debug_config || options->kernel_name)
        return command_debug(options);
    interrupt_catch();
    BuildRun run = {.options = options, .start = clock_seconds()};
    bool ok = build_setup(&run) && (options->dry_run           ? show_plan(&run)
                                    : options->shard.count > 0 ? build_shard(&run)
                                                               : build(&run));
    int status = ok ? EXIT_DONE : command_fail(&run.error);
    build_teardown(&run);
    return status;
}
