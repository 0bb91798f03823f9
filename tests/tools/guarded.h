// Runs a kernel on files that are mapped against inaccessible pages, so that a stray access is a
// crash. Needs nothing but libc, so that it can be cross-compiled and run under an emulator.
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GUARD_SIZE = 1 << 16, GUARDED_MOST_ARGUMENTS = 1024, KERNEL_REFUSED = 3 };

typedef int GuardedKernel(const void *context, void *const args[], void *scratch, uint32_t block);

static void guarded_require(int condition, const char *what) {
    if (!condition) {
        perror(what);
        exit(2);
    }
}

// Both ends cannot touch a guard at once: GUARD_FRONT in the environment picks the first byte.
static char *guarded_allocate(size_t size) {
    size_t span = (size + GUARD_SIZE - 1) / GUARD_SIZE * GUARD_SIZE;
    char *start =
        mmap(NULL, span + (size_t)2 * GUARD_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    guarded_require(start != MAP_FAILED, "mmap");
    if (span > 0)
        guarded_require(mprotect(start + GUARD_SIZE, span, PROT_READ | PROT_WRITE) == 0,
                        "mprotect");
    return start + GUARD_SIZE + (getenv("GUARD_FRONT") ? 0 : span - size);
}

static char *guarded_load(const char *path, size_t *size) {
    int file = open(path, O_RDONLY);
    guarded_require(file >= 0, path);
    *size = (size_t)lseek(file, 0, SEEK_END);
    char *bytes = guarded_allocate(*size);
    guarded_require(pread(file, bytes, *size, 0) == (ssize_t)*size, path);
    close(file);
    return bytes;
}

static void guarded_store(const char *path, const char *bytes, size_t size) {
    int file = open(path, O_WRONLY);
    guarded_require(file >= 0 && write(file, bytes, size) == (ssize_t)size, path);
    close(file);
}

// `paths` ends with NULL and has "-" for an absent tensor; equal paths are one buffer. The blocks
// run last first, each on dirty scratch, and the files are then rewritten. Returns an exit status.
static int guarded_run(GuardedKernel *kernel, const void *context, uint32_t blocks,
                       size_t scratch_size, char **paths) {
    static void *args[GUARDED_MOST_ARGUMENTS];
    static size_t sizes[GUARDED_MOST_ARGUMENTS];
    for (size_t i = 0; paths[i]; i++) {
        size_t first = 0;
        while (strcmp(paths[first], paths[i]) != 0)
            first++;
        args[i] = first < i ? args[first] : NULL;
        sizes[i] = 0;
        if (first == i && strcmp(paths[i], "-") != 0)
            args[i] = guarded_load(paths[i], &sizes[i]);
    }
    char *scratch = guarded_allocate(scratch_size);
    for (uint32_t block = blocks; block-- > 0;) {
        memset(scratch, 0xff, scratch_size);
        if (kernel(context, args, scratch, block) != 0)
            return KERNEL_REFUSED;
    }
    for (size_t i = 0; paths[i]; i++)
        if (sizes[i] > 0)
            guarded_store(paths[i], args[i], sizes[i]);
    return 0;
}
