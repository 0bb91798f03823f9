// A build's stdout, which is the vendor's line for line, and its report. All else goes to stderr.
#pragma once

#include "cli/commands/build/setup.h"

// Silent with --json, when stdout has the report instead.
void build_say(const BuildRun *run, const char *format, ...) PRINTF_LIKE(2);
void build_say_success(const BuildRun *run, Tally tally);
// For --json and --report.
void build_report(const BuildRun *run, bool packed);
