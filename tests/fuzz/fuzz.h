// Each fuzz_*.c feeds one reader. scripts/fuzz links them with libFuzzer; the default tests link
// them with replay.c, and run them on corpus/: the seeds, and every input that once found a fault.
#pragma once

#include "base/file.h"
#include "jobs/scratch.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define REQUIRE(condition) \
    ((condition)           \
         ? (void)0         \
         : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), abort()))

// The path of a file that holds these bytes, until the next call.
static inline const char *fuzz_file(const void *bytes, size_t size) {
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0)
        descriptor = memfd_create("input", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    REQUIRE(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, bytes, size, 0) == (ssize_t)size);
    return path;
}

static Scratch fuzz_scratch;

static inline void fuzz_remove_folder(void) {
    scratch_close(&fuzz_scratch);
}

// A folder that lasts as long as the process.
static inline const char *fuzz_folder(void) {
    Error error;
    if (!fuzz_scratch.path) {
        REQUIRE(scratch_open(&fuzz_scratch, &error));
        REQUIRE(atexit(fuzz_remove_folder) == 0);
    }
    return fuzz_scratch.path;
}
