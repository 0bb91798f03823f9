// Starts a program. posix_spawn would do, but before glibc 2.29 it cannot set the working
// directory.
#pragma once

#include <sys/types.h>

typedef struct {
    char *const *arguments;   // the first is the program's path; ends in NULL
    char *const *environment; // the whole of it; ends in NULL
    const char *folder;       // the working directory; NULL keeps ours
    int input;                // becomes stdin; -1 for /dev/null
    int output;               // becomes stdout and stderr
} Spawn;

// The child leads a new process group. Returns 0, or the errno that kept the program from starting.
int spawn_start(const Spawn *spawn, pid_t *child);
