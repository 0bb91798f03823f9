// A digest of a toolchain: its settings and the contents of its files, but not where they lie, so
// that machines can share a cache. The hash of each file is remembered by its size and times, so an
// unchanged toolchain costs only a stat of each.
#pragma once

#include "jobs/cache.h"

typedef struct {
    Hasher hasher;
    Cache *cache;
} Fingerprint;

Fingerprint fingerprint_start(Cache *cache);
// `value` may be NULL.
void fingerprint_add_text(Fingerprint *fingerprint, const char *label, const char *value);
// A file, or all below a folder. NULL, a missing path and an empty folder add nothing.
// `enters` may be NULL; else it is given the path of each subfolder.
void fingerprint_add_files(Fingerprint *fingerprint, const char *label, const char *path,
                           bool (*enters)(const char *path));
// The content of a program on PATH, if there is one.
void fingerprint_add_program(Fingerprint *fingerprint, const char *name);
Digest fingerprint_finish(Fingerprint *fingerprint);
