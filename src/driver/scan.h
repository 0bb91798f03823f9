// Reads folders of dumps, and packages, into the distinct calls that they hold.
//
// Every rank of a job dumps much the same files, so the bytes are hashed first, and only contents
// not seen before are parsed.
#pragma once

#include "base/hash.h"
#include "base/walk.h"
#include "formats/dump/dump.h"

enum { SCAN_MOST_FILES = 5000000 };

typedef struct {
    Call call;       // of its copies' spellings, always the same one
    DumpNotes notes; // merged over the copies
    Digest identity, spelling;
    const char **paths; // at least one; a package's dump is `FILE.run(NAME.json)`
    size_t path_count;
    size_t static_count; // of its files, those that say that a static kernel ran
} ScanCall;

typedef struct {
    ARRAY(ScanCall *) calls; // by type, then identity
    Strings problems;        // a file or folder that could not be read, with the cause
    size_t file_count;       // regular .json files, broken ones too
    Walk walk;
} Scan;

// Free the scan whether or not this succeeds. A bad file is a problem, not a failure.
bool scan_run(Scan *scan, const Strings *roots, size_t threads, Error *error);
void scan_free(Scan *scan);

// Why the vendor's rules keep a call out of static builds for `chip`, or NULL. The chip is as -v
// names it, or NULL if it is unknown.
const char *scan_skip_reason(const ScanCall *call, const char *chip);
