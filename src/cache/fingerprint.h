// A digest of a toolchain: its settings and the contents of its files, but not where they lie, so
// that machines can share a cache. The hash of each file is remembered by its size and times, so an
// unchanged toolchain costs only a stat of each.
#pragma once

#include "cache/local.h"

#include <sys/stat.h>

// The user's word on which variables count: names, or patterns as in the shell.
typedef struct {
    const Strings *keyed, *ignored; // either may be NULL
} VariableChoice;

// One thing that a compile reads.
typedef struct {
    char *name;    // such as that of a variable; several parts can have the same
    Digest digest; // of its value, which may be a secret and is not kept
} FingerprintPart;

// Files can count by inode, size and times instead, which tells whether they were touched.
typedef enum {
    STAMP_NOTHING,
    STAMP_FILES,
    STAMP_ROOTS, // only which file or folder each path leads to
} Stamping;

typedef struct {
    ARRAY(FingerprintPart) parts; // their order counts
    Cache *cache;                 // remembers the hashes and the mentions of files
    VariableChoice variables;
    Text mentions;        // of the trees so far; see mentions.h
    bool mentions_failed; // some are missing
    Stamping stamping;
    struct Notices *notices; // with STAMP_FILES, is given each tree
} Fingerprint;

// Which files below a folder count. Either function may be NULL, which takes all.
typedef struct {
    bool (*wanted)(const char *name); // for files
    bool (*enters)(const char *path); // for subfolders
    bool is_code;                     // the names that they mention are collected
} FileFilter;

Fingerprint fingerprint_start(Cache *cache);
// `value` may be NULL.
void fingerprint_add_text(Fingerprint *fingerprint, const char *label, const char *value);
// A file, or all below a folder. NULL, a missing path and an empty folder add nothing.
// `enters` may be NULL; else it is given the path of each subfolder.
void fingerprint_add_files(Fingerprint *fingerprint, const char *label, const char *path,
                           bool (*enters)(const char *path));
// The same, for only some of a folder's files.
void fingerprint_add_filtered(Fingerprint *fingerprint, const char *label, const char *path,
                              FileFilter filter);
// An `enters` for the files of a folder itself.
bool fingerprint_enters_none(const char *path);
// The content of a program on PATH, if there is one.
void fingerprint_add_program(Fingerprint *fingerprint, const char *name);
// Stands for a file until that is touched.
Digest fingerprint_stamp(const char *path, const struct stat *status);
// Also releases the parts.
Digest fingerprint_finish(Fingerprint *fingerprint);
