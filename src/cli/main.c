#include "base/interrupt.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/options/report_paths.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// Unattended callers hand down odd states: a closed stream, whose number the next file would take,
// or an ignored SIGCHLD, under which a compiler's status is lost.
static void settle_process(void) {
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    signal(SIGCHLD, SIG_DFL);
}

static const Subcommand *choose_command(const char *word) {
    for (const Subcommand *command = subcommands + 1; word && command->run; command++)
        if (string_equal(word, command->name))
            return command;
    return subcommands;
}

static bool refuse_stray(const char *word, Error *error) {
    if (string_equal(word, "help") || string_equal(word, "version"))
        return error_set(error, ERROR_USAGE, "unexpected \"%s\"; type op_compiler --%s", word,
                         word);
    for (const Subcommand *command = subcommands + 1; command->run; command++)
        if (string_nearest(word, &command->name, 1))
            return error_set(error, ERROR_USAGE,
                             "unexpected \"%.100s\"; did you mean \"op_compiler %s %s\"?", word,
                             command->name, command->synopsis);
    return error_set(error, ERROR_USAGE,
                     "unexpected \"%.100s\"; each folder of dumps needs its own -p", word);
}

static bool check_operands(const Subcommand *command, const Strings *operands, Error *error) {
    if (operands->count >= command->least_operands && operands->count <= command->most_operands)
        return true;
    if (!command->name)
        return refuse_stray(operands->items[0], error);
    return error_set(error, ERROR_USAGE, "too %s arguments; type: op_compiler %s %s",
                     operands->count < command->least_operands ? "few" : "many", command->name,
                     command->synopsis);
}

static int refuse(const Options *options, const Error *error) {
    report_paths_withdraw(options);
    return command_fail(error);
}

static int run(const Subcommand *command, Options *options, char **words) {
    Error error;
    if (!options_parse(options, command->bit, words, &error))
        return refuse(options, &error);
    if (options->help)
        return command_help(command);
    if (options->version) {
        puts("op_compiler " OP_COMPILER_VERSION);
        return EXIT_DONE;
    }
    if (!check_operands(command, &options->operands, &error) ||
        !report_paths_check(options, &error))
        return refuse(options, &error);
    log_set_level((LogLevel)options->log_level);
    return command->run(options);
}

int main(int argc, char **argv) {
    settle_process();
    char **words = argv + (argc > 0);
    const Subcommand *command = choose_command(*words);
    Options options;
    int status = run(command, &options, words + (command->name != NULL));
    options_free(&options);
    interrupt_deliver();
    if (fflush(stdout) != 0 && errno != EPIPE) {
        log_error("cannot write the output: %s", strerror(errno));
        return EXIT_FAILED;
    }
    return status;
}
