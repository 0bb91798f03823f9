#include "cli/commands/build/output.h"

#include "base/log.h"
#include "cli/commands/commands.h"
#include "driver/report.h"

#include <stdio.h>

void build_say(const BuildRun *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!run->options->json)
        vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
}

void build_say_success(const BuildRun *run, Tally tally) {
    size_t total = tally.built + tally.failed;
    if (tally.failed > 0)
        build_say(
            run,
            "[summary] %zu/%zu JSON files compiled successfully, check %s_compile_log/summary.txt "
            "for further details\n",
            tally.built, total, run->destination.name);
    else if (log_level() != LOG_DEBUG)
        build_say(run, "[summary] %zu/%zu JSON files compiled successfully.\n", total, total);
    build_say(run, "generate run package %s.run success\n", run->destination.name);
}

// A report that cannot be saved does not undo a package, and must not hide another error.
void build_report(const BuildRun *run, bool packed) {
    const char *package = packed ? run->destination.path : NULL;
    Text text = {0};
    Error error;
    if (run->options->json)
        report_write_json(&run->plan, package, &text);
    command_print(&text);
    if (run->options->report && !report_save(&run->plan, package, run->options->report, &error))
        log_error("--report: %s", error.message);
}
