// What drift is measured against: packages, installed trees and earlier folders of dumps, stacked
// as if they had been installed in turn.
#pragma once

#include "backend/choose.h"

// Of a call's entries, the one whose kind comes first here tells its fate.
typedef enum {
    ENTRY_KERNEL,
    ENTRY_FAILED,   // the build could make no kernel, or the package has lost it
    ENTRY_COLD,     // left out by --hot
    ENTRY_EXCLUDED, // left out by --exclude
    ENTRY_FOREIGN,  // a kernel for another chip or processor
    ENTRY_DEFERRED, // left to another package
} EntryKind;

typedef struct {
    const char *type, *key, *platform;
    const char *name;     // of the kernel's file, or the path of the dump
    KeyMatching matching; // that of the runtime which would launch it
    bool serves_twin;     // a dump, of which a build makes both twins
    EntryKind kind;
    const char *fault;   // why it serves nothing, or NULL; a kernel with one still hides the next
    const char *origins; // what a host kernel needs of a call beside its key; else NULL
    const char *soc;     // the folder of its index; empty for a dump
    size_t rank;         // among those of that index
} BaselineEntry;

typedef struct {
    const char *path;             // of each layer, with ", " between
    const char *description;      // "the package a.run, then the package b.run"
    ARRAY(BaselineEntry) entries; // in the order in which a runtime tries them
    Strings excluded_types;       // by some build, and with no kernel from another
    Strings chips;                // that its kernels are for, as -v would name them
    const char *chip;             // whose rules apply: -v, or else the only one of those; or NULL
    Strings warnings;             // for stderr
    Strings other_toolkits;       // a line for each package of another toolkit than the one here
    Strings unknown_toolkits;     // and for each where that cannot be told
    Arena arena;
} Baseline;

typedef struct {
    const Strings *paths;     // the lowest layer first; none for what is installed
    const char *install_path; // may be NULL
    const char *chip;         // -v; NULL takes the kernels of every chip
    size_t threads;
} BaselineOptions;

static inline bool entry_serves(const BaselineEntry *entry) {
    return entry->kind == ENTRY_KERNEL && !entry->fault;
}

// Free the baseline whether or not this succeeds.
bool baseline_load(Baseline *baseline, const BaselineOptions *options, Error *error);
void baseline_free(Baseline *baseline);
