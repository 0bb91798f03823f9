// Whether a package's index, kernels, dumps and manifest agree with each other.
//
//     any package   has a right checksum and a kernel; each .o is not empty, and has a .json
//     static        each entry is complete, under its own type, and agrees with its kernel's
//                   kernelName, blockDim, coreType and workspace; each kernel has an entry; a dump
//                   gives each key, for either twin and in any spelling, and its core counts (the
//                   vendor's keys may lack strides, as in CANN 8.1)
//     ours          the header and manifest match the archive, and no file lies outside the layout
//     ours, static  each dump's call is indexed or recorded as left out, unless it can have no key
//     ours, debug   each static entry names a file of the package
#pragma once

#include "package/contents.h"

enum { FAULTS_MOST_KEPT = 1000 };

typedef struct {
    Strings messages; // of the first FAULTS_MOST_KEPT
    size_t count;
} AuditFaults;

void faults_add(AuditFaults *faults, const char *format, ...) PRINTF_LIKE(2);

// Adds each fault, with the file's name. False if the package could not be read at all, which is
// one too. Free the contents in any case.
bool package_audit(PackageContents *contents, const char *path, AuditFaults *faults);
// The same for one chip's part of the package `name` that is installed in `core`.
bool package_audit_installed(PackageContents *contents, const char *core, const char *name,
                             const char *soc, AuditFaults *faults);
