#include "cli/commands.h"

int command_debug(const Options *options) {
    Error error;
    error_record(&error, ERROR_USAGE, "%s",
                 options->debug_config ? "this version has no debug build" : "-k needs -d FILE");
    return command_fail(&error);
}
