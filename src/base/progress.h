// Progress on stderr: a bar with the time left on a terminal, and a few plain lines in a log.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *verb; // "compiled"
    size_t done, total;
    double start, last_shown;
    double deadline; // by clock_seconds, if the work will be cut off then; else 0
    size_t tenths_shown;
    bool terminal;
    pthread_mutex_t mutex;
} Progress;

void progress_start(Progress *progress, const char *verb, size_t total);
// Thread-safe.
void progress_step(Progress *progress);
void progress_finish(Progress *progress);
