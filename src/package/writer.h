// Writes a self-extracting package: a shell header, then a gzipped tar. The members are streamed,
// and the bytes depend only on what is added and in which order.
//
// Version 1. After `#!/bin/sh` and a brace, lines 3 to 9 of the header are `field=value`, unquoted:
//
//     header_sha256                   of all that precedes the payload, less this line
//     format_version, kind, name      1; static or debug; PKG
//     payload_offset, payload_size    in bytes, as 16 decimal digits; the payload ends the file
//     payload_sha256
//
// A static package holds these under static_kernel/ai_core/:
//
//     PKG/scripts/                    install.py (the first member), uninstall.py and help.info
//     PKG/uninstall.sh                in its final place; the vendor has it under scripts/
//     config.ini                      `load_priority=PKG`, with no newline
//     version.info                    the toolkit's version line
//     config/                         empty
//     PKG/manifest.json               see manifest.h
//     PKG/SOC/OP/NAME.o, .json        as with the vendor, only a kernel's two main files
//     PKG/config/SOC/                 binary_info_config.json, and shape_info/ with one canonical
//                                     dump for each distinct call
//
// A debug package holds the content of PKG/, and version.info, under debug_kernel/.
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
