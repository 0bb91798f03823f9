// A package that is verified before something is done with it.
//
// The file is read once. Those bytes are held against the signature and copied into a private
// folder, and all else looks only at the copy, so whoever can write the file cannot swap it.
#pragma once

#include "jobs/scratch.h"
#include "package/audit.h"

typedef struct {
    char *copy;               // its path
    PackageContents contents; // of the copy
    Scratch scratch;          // holds the copy
} Verified;

// With no `key_paths`, no signature is needed. Tells of any fault, and returns an exit status.
// Close the package in any case.
int verified_open(Verified *package, const char *path, const Strings *key_paths);
void verified_close(Verified *package);

// Names the first few on stderr.
void faults_log(const AuditFaults *faults);
