// A run's private folder under $TMPDIR. It is locked while the run lives, so that the next run can
// tell what a killed one left, and clear it (base/leftover.h).
#pragma once

#include "base/error.h"

#include <stdatomic.h>

typedef struct {
    char *path; // absolute; NULL until it is open
    int lock;
    atomic_uint serial;
} Scratch;

bool scratch_open(Scratch *scratch, Error *error);
// A new empty folder inside, or NULL. The caller frees the path. Thread-safe.
char *scratch_add_folder(Scratch *scratch, Error *error);
// Removes everything. Does nothing to a zeroed scratch.
void scratch_close(Scratch *scratch);
