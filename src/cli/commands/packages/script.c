#include "cli/commands/packages/script.h"

#include "base/interrupt.h"
#include "base/log.h"
#include "base/process.h"
#include "cli/commands/commands.h"

#include <stdio.h>

int script_run(const char *interpreter, const Strings *arguments, const char *role) {
    char *program = program_find(interpreter);
    if (!program) {
        log_error("%s needs %s, which is not on PATH", role, interpreter);
        return EXIT_USAGE;
    }
    Command command = {0};
    strings_add(&command.arguments, program);
    for (size_t i = 0; i < arguments->count; i++)
        strings_add(&command.arguments, arguments->items[i]);

    ProcessResult result = {0};
    Error error;
    interrupt_catch();
    bool ended = process_run(&command, &result, &error) &&
                 (result.signal == 0 || process_check(&result, role, &error));
    fputs(text_string(&result.output), stderr);
    text_free(&result.output);
    command_free(&command);
    free(program);

    if (!ended)
        return command_fail(&error);
    return result.status == EXIT_DONE || result.status == EXIT_USAGE ? result.status : EXIT_FAILED;
}
