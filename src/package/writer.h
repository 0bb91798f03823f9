// Writes a self-extracting package: a shell header, then a gzipped tar. The members are streamed,
// and the bytes depend only on what is added and in which order.
#pragma once

#include "package/signature.h"

#include <stddef.h>

typedef enum { PACKAGE_STATIC, PACKAGE_DEBUG } PackageKind;

typedef struct PackageWriter PackageWriter;

// `path` ends in `<name>.run`. `version_line` is the content of the package's version.info.
PackageWriter *package_begin(const char *path, PackageKind kind, const char *version_line,
                             Error *error);
// `member` is relative to the package's own folder, such as `<soc>/Add/<kernel>.o`. One must be
// `manifest.json`; the sooner it comes, the less of the archive `--info` has to read.
bool package_add(PackageWriter *writer, const char *member, const void *bytes, size_t size,
                 Error *error);
// Makes the file appear, with its signature unless `key` is NULL. This and package_abandon release
// the writer.
bool package_finish(PackageWriter *writer, SignatureKey *key, Error *error);
void package_abandon(PackageWriter *writer);

// The file's name, less any `.run`. The caller frees it.
char *package_name_of(const char *path);
// Refuses, as ERROR_USAGE, a name (without `.run`) that could not be installed.
bool package_name_check(const char *name, Error *error);
