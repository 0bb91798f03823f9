// The commands, one file each. A command returns its exit status.
#pragma once

#include "cli/options/options.h"
#include "driver/inputs.h"

enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1, // the work failed, or a check found a difference
    EXIT_USAGE = 2,  // a wrong call or environment
};

typedef struct {
    const char *name; // NULL for the build, which is the default
    int bit;          // FOR_...
    int (*run)(const Options *options);
    size_t least_operands, most_operands;
    const char *synopsis, *summary;
} Subcommand;

// The build comes first, and the others in the order of use, as --help lists them.
// Ends with a NULL `run`.
extern const Subcommand subcommands[];

int command_build(const Options *options);
int command_drift(const Options *options);
int command_inspect(const Options *options);
int command_verify(const Options *options);
int command_sign(const Options *options);
int command_install(const Options *options);
int command_list(const Options *options);
int command_uninstall(const Options *options);
int command_cache(const Options *options);
int command_profile(const Options *options);
int command_bench(const Options *options);
int command_compare(const Options *options);

// Reached through options: --count and --help.
int command_count(const Options *options);
int command_help(const Subcommand *command);

// What the options name to be read. It borrows from them.
Inputs command_inputs(const Options *options);
// Prints the error, unless it is only an interrupt, and returns the status that goes with it.
int command_fail(const Error *error);
// Writes the text to stdout, and frees it.
void command_print(Text *text);
