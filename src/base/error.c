#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool errno_is_of_machine(int number) {
    static const int numbers[] = {ENOSPC, EDQUOT, EFBIG,  EMFILE, ENFILE,   ENOMEM,   ENOBUFS,
                                  EAGAIN, EIO,    ESTALE, EROFS,  ENOTCONN, ETIMEDOUT};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (number == numbers[i])
            return true;
    return false;
}

static void append_cause(Error *error, const char *cause) {
    // The cause matters more than the end of a very long path.
    size_t room = sizeof error->message;
    size_t used = strlen(error->message), needed = strnlen(cause, room * 3 / 4);
    if (used + needed + 3 > room)
        used = room - needed - 3;
    snprintf(error->message + used, room - used, ": %.*s", (int)needed, cause);
}

void error_record(Error *error, ErrorKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->kind = kind;
}

void error_record_system(Error *error, const char *format, ...) {
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    char buffer[128];
    append_cause(error, strerror_r(number, buffer, sizeof buffer));
    error->kind = errno_is_of_machine(number) ? ERROR_MACHINE : ERROR_FAILED;
    errno = number;
}

void error_record_place(Error *error, const char *format, ...) {
    Error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    append_cause(error, cause.message);
}
