// The text that makes a package run: its shell header and its two Python scripts, all put together
// from the files of packaging/installer.
#pragma once

#include "base/hash.h"
#include "base/text.h"

#include <stdint.h>

enum { PACKAGE_FORMAT_VERSION = 1 };

typedef struct {
    const char *kind; // "static" or "debug"
    const char *name;
    uint64_t payload_size;
    Digest payload_digest;
} PackageHeader;

// Each of these appends to `text`. A header's length depends only on the kind and the name.
void script_add_header(Text *text, const PackageHeader *header);
void script_add_installer(Text *text);
// Also runs as `python3 -ISc TEXT [--install-path=DIR] NAME...`.
void script_add_uninstaller(Text *text);
