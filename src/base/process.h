// Runs a program from an argument vector, in a process group of its own, and captures its output.
#pragma once

#include "base/text.h"

#include <stdint.h>
#include <sys/types.h>

typedef struct {
    Strings arguments;   // the first is the program's absolute path
    Strings environment; // NAME=value, on top of our own
    const char *folder;  // the working directory; NULL keeps ours
    double timeout;      // in seconds; 0 for none
} Command;

typedef struct {
    int status;        // the exit status; meaningful if there is no signal
    int signal;        // what killed it, or 0
    int start_failure; // the errno that kept it from starting, or 0
    bool timed_out;
    double seconds;
    uint64_t peak_memory; // of all its processes together, in bytes
    Text output;          // stdout and stderr, merged; the middle of a flood is dropped
} ProcessResult;

// A running program, which leads a group that dies with us.
typedef struct {
    pid_t id;        // 0 once it has been reaped
    int output;      // the pipe from its stdout and stderr
    int lifeline[2]; // -1 if there is none
} Child;

// Fails if the program cannot start, or if we are interrupted. No process of the group outlives
// the call, or us. Replaces `result`, whose output the caller frees.
bool process_run(const Command *command, ProcessResult *result, Error *error);
// Fails unless the status was 0, with how `program` ended and its own likeliest reason.
bool process_check(const ProcessResult *result, const char *program, Error *error);
// Whether a signal, other than for the timeout, ended the program or one that it had started.
bool process_was_killed(const ProcessResult *result);
// What a program that failed seems to have wanted of the machine, such as "memory"; NULL if
// nothing.
const char *process_shortage(const ProcessResult *result);
// The line of a compiler's output that best explains a failure; empty if it printed nothing.
char *process_complaint(const ProcessResult *result);
void command_free(Command *command);

// The steps of process_run. A deadline is a time of clock_seconds, or 0 for none.

// `input` becomes its stdin; -1 gives it an empty one. On failure, errno says why.
bool child_start(Child *child, const Command *command, int input, Error *error);
// Takes over an orphaned descendant, and the pipe. Fails unless it is ours and leads a group.
bool child_adopt(Child *child, pid_t id, int output);
// Waits for its end or the deadline, then kills the group. Adds to the result's output.
void child_finish(Child *child, double deadline, ProcessResult *result);
void child_kill(Child *child);
// Whether the descriptor can be read before the deadline or an interrupt. Meanwhile adds to
// `output` what the child prints, and gives up if it ends; both may be NULL.
bool descriptor_await(int descriptor, const Child *child, double deadline, Text *output);

// The absolute path of an executable, by PATH unless `name` has a slash. NULL if there is none.
char *program_find(const char *name);
// NULL if the variable is unset or empty.
const char *environment_value(const char *name);
