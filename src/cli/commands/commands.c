#include "cli/commands/commands.h"

#include "base/interrupt.h"
#include "base/log.h"

#include <stdio.h>

const Subcommand subcommands[] = {
    {NULL, FOR_BUILD, command_build, 0, 0, "-p DIR -v SOC [options]",
     "Compiles a kernel for each dumped operator call, and packs them into a .run file."},
    {"drift", FOR_DRIFT, command_drift, 0, SIZE_MAX, "-p DUMPS [BASELINE...]",
     "Checks that a .run file, install root or earlier dumps still cover the network."},
    {"inspect", FOR_INSPECT, command_inspect, 1, 1, "FILE.run",
     "Shows what a package holds, without running it."},
    {"verify", FOR_VERIFY, command_verify, 1, 1, "FILE.run [--key PUB] | ROOT",
     "Checks a package's checksum, signature and parts, or an installed tree."},
    {"sign", FOR_SIGN, command_sign, 1, 1, "FILE.run --key KEY.pem",
     "Verifies a package, and writes its signature, FILE.run.sig."},
    {"install", FOR_INSTALL, command_install, 1, 1, "FILE.run [--key PUB]",
     "Verifies a package, and installs the very bytes that it verified."},
    {"list", FOR_LIST, command_list, 0, 0, "[--install-path DIR]",
     "Shows the installed packages, the one that wins first."},
    {"uninstall", FOR_UNINSTALL, command_uninstall, 0, SIZE_MAX,
     "[NAME...] [--older-than AGE] [--keep N]",
     "Removes installed packages, by name, by age or by number."},
    {"cache", FOR_CACHE, command_cache, 0, 0, "[--trim | --clear | --explain -v SOC]",
     "Shows the size and hit rate of the kernel cache, or shrinks it."},
    {"profile", FOR_PROFILE, command_profile, 1, 2, "PATH [AFTER]",
     "Ranks the calls of a profiler's capture by time, or shows the change between two."},
    {"bench", FOR_BENCH, command_bench, 1, 1, "FILE.run [-o DIR]",
     "Times each kernel of a host package against this machine's roofline."},
    {"compare", FOR_COMPARE, command_compare, 1, 2, "A B [options]",
     "Compares the tensor dumps of two runs, and names the first operator that diverges."},
    {0},
};

Inputs command_inputs(const Options *options) {
    return (Inputs){&options->dump_folders, &options->excluded_types, options->profile,
                    options->hot_share,     (size_t)options->jobs,    options->soc_version};
}

int command_fail(const Error *error) {
    if (!interrupt_pending())
        log_error("%s", error->message);
    return error->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

void command_print(Text *text) {
    fputs(text_string(text), stdout);
    text_free(text);
}
