// The one error type. A function that can fail takes an Error last and returns false or NULL.
// A message says what went wrong, where, and what to do about it.
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

typedef enum {
    ERROR_FAILED = 1,  // the work itself went wrong
    ERROR_USAGE,       // a wrong command line or environment
    ERROR_INVALID,     // the input contradicts itself or its format
    ERROR_UNSUPPORTED, // the input is sound, but beyond what we can do
    ERROR_MACHINE,     // the machine failed or ran short, which says nothing about the input
} ErrorKind;

typedef struct {
    ErrorKind kind;
    char message[1024];
} Error;

// Whether an errno tells of the machine, such as a full disk, rather than of what was asked.
bool errno_is_of_machine(int number);

void error_record(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3);
void error_record_system(Error *error, const char *format, ...) PRINTF_LIKE(2);
void error_record_place(Error *error, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_raised(void) {
    return false;
}

// These evaluate to false, for `return error_set(...)`. They are macros so that the static
// analyser, which does not follow variadic calls, knows it too.
#define error_set(...) (error_record(__VA_ARGS__), error_raised())
// ERROR_FAILED or ERROR_MACHINE, with the text of errno appended. Leaves errno alone.
#define error_system(...) (error_record_system(__VA_ARGS__), error_raised())
// Puts "place: " in front of the message.
#define error_at(...) (error_record_place(__VA_ARGS__), error_raised())
