// What drift is measured against: a package, an installed tree, or an earlier folder of dumps.
#pragma once

#include "backend/choose.h"

typedef struct {
    const char *type, *key, *platform;
    const char *name;     // of the kernel's file, or the path of the dump
    KeyMatching matching; // that of the runtime which would launch it
    bool serves_twin;     // a dump, of which a build makes both twins
    const char *outcome;  // NULL for a kernel; else why a package has none for this call
} BaselineEntry;

typedef struct {
    const char *kind; // "package", "installed tree" or "dumps"
    const char *path;
    ARRAY(BaselineEntry) entries; // in the order in which a runtime tries them
    Strings excluded_types;
    Strings warnings;
    Arena arena;
} Baseline;

typedef struct {
    const char *path;         // NULL for what is installed
    const char *install_path; // may be NULL
    const char *soc;          // picks one of a tree's indexes; may be NULL
    size_t threads;
} BaselineOptions;

// Free the baseline whether or not this succeeds.
bool baseline_load(Baseline *baseline, const BaselineOptions *options, Error *error);
void baseline_free(Baseline *baseline);
