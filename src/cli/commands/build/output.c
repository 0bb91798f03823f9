#include "cli/commands/build/output.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands/build/dry_run.h"
#include "cli/commands/build/gains.h"
#include "cli/commands/commands.h"

#include <stdio.h>

static const BuildOutput *output_of(const Driver *driver) {
    return driver->listener->context;
}

PRINTF_LIKE(2) static void say(const Driver *driver, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!output_of(driver)->json)
        vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
}

static void print_report(const Driver *driver, Ending ending) {
    Text text = {0};
    if (output_of(driver)->json)
        report_write_json(&driver->plan, ending, &text);
    command_print(&text);
}

static void static_started(const Driver *driver) {
    say(driver, "[op_compiler] static kernel compile start\n");
    if (driver->backend->notice)
        say(driver, "%s\n", driver->backend->notice);
}

static void static_built(const Driver *driver) {
    const DriverOptions *options = driver->options;
    const Plan *plan = &driver->plan;
    gains_print(plan);
    if (driver->has_remote)
        log_note("%s came from the remote cache",
                 units_count(plan_count_remote(plan), "kernel").text);
    if (driver->started)
        return;

    if (!options->build.dry_run)
        say(driver, "[op_compiler] shard %zu/%zu: %zu compiled, %zu cached, %zu failed\n",
            options->shard_index, options->shard_count, plan_count_jobs(plan, OUTCOME_COMPILED),
            plan_count_jobs(plan, OUTCOME_CACHED), plan_count_jobs(plan, OUTCOME_FAILED));
    else if (!output_of(driver)->json)
        dry_run_print(plan);
}

static void say_success(const Driver *driver) {
    const Plan *plan = &driver->plan;
    log_note("wrote %s in %s: %zu compiled, %zu from the cache", driver->destination.path,
             units_duration(clock_seconds() - output_of(driver)->start).text,
             plan_count_jobs(plan, OUTCOME_COMPILED), plan_count_jobs(plan, OUTCOME_CACHED));

    Tally tally = plan_tally(plan);
    size_t total = tally.built + tally.failed;
    if (tally.failed > 0)
        say(driver,
            "[summary] %zu/%zu JSON files compiled successfully, check %s_compile_log/summary.txt "
            "for further details\n",
            tally.built, total, driver->destination.name);
    else if (log_level() != LOG_DEBUG)
        say(driver, "[summary] %zu/%zu JSON files compiled successfully.\n", total, total);
    say(driver, "generate run package %s.run success\n", driver->destination.name);
}

static void static_finished(const Driver *driver, Ending ending) {
    if (ending.package)
        say_success(driver);
    if (driver->started)
        say(driver, "[op_compiler] static kernel compile %s\n",
            ending.failure ? "fail" : "success");
    print_report(driver, ending);
}

static void debug_started(const Driver *driver) {
    say(driver, "debug kernel compile start\n");
}

static void debug_built(const Driver *driver) {
    Text text = {0};
    for (size_t i = 0; driver->options->build.dry_run && i < driver->plan.jobs.count; i++) {
        const Recipe *recipe = &driver->plan.jobs.items[i]->recipe;
        text_add_printable(&text, recipe->name);
        text_format(&text, " (%s)\n", recipe->is_dynamic ? "dynamic" : "static");
    }
    command_print(&text);
}

static void debug_finished(const Driver *driver, Ending ending) {
    if (ending.package)
        log_note("wrote %s; %s's files are beside it, in %s_compile_log/", driver->destination.path,
                 driver->backend->program, driver->destination.name);
    if (driver->started)
        say(driver, "debug compiler %s\n", ending.failure ? "fail" : "success");
}

DriverListener build_output_listener(const BuildOutput *output, bool is_debug) {
    if (is_debug)
        return (DriverListener){output, debug_started, debug_built, debug_finished};
    return (DriverListener){output, static_started, static_built, static_finished};
}
