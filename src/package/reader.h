// Reads a `.run` file, ours or the vendor's, without running it and without writing anything.
// The checksums are verified before the first member is seen.
#pragma once

#include "package/wrapper.h"

enum {
    PACKAGE_LARGEST_MEMBER = 1 << 30,
    PACKAGE_MOST_MEMBERS = 8000000,
    PACKAGE_LONGEST_PATH = 1024,
    // Unpacked, a package may take this many times its own size, or 1 GiB if that is more.
    PACKAGE_HIGHEST_RATIO = 200,
};

// A regular file. Folders are passed over, and anything else fails the read.
typedef struct {
    const char *path; // relative, with no empty part, "." or ".."
    size_t size;
    struct archive *archive; // what it is read from, or else
    const char *file;        // where it is installed
} PackageMember;

typedef bool PackageVisitor(void *context, const PackageMember *member, Error *error);

// Whether the file is meant as a package: it is called `.run`, or starts as a script does.
bool package_is_at(const char *path);
// Visits each member in turn. Errors name the file, and a visitor's also the member.
bool package_read(const char *path, Wrapper *wrapper, PackageVisitor *visit, void *context,
                  Error *error);
// For a visitor, once a member: replaces `content`, and refuses more than `limit` bytes.
bool package_member_read(const PackageMember *member, size_t limit, Text *content, Error *error);
