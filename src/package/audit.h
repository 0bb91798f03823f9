// Whether a package's index, kernels, dumps and manifest agree with each other.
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
