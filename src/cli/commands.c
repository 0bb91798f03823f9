#include "cli/commands.h"

#include "base/interrupt.h"
#include "base/log.h"

#include <stdio.h>

const Subcommand subcommands[] = {
    {NULL, FOR_BUILD, command_build, 0, 0, "-p DIR -v SOC [options]",
     "Compiles a kernel for each dumped operator call, and packs them into a .run file."},
    {0},
};

int command_fail(const Error *error) {
    if (!interrupt_pending())
        log_error("%s", error->message);
    return error->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

void command_print(Text *text) {
    fputs(text_string(text), stdout);
    text_free(text);
}
