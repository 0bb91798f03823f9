#include "package/reader.h"

#include "base/file.h"
#include "base/units.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK_SIZE = 1 << 16, TAR_HEADER_SIZE = 512 };

typedef struct {
    struct archive *archive;
    PackageVisitor *visit;
    void *context;
    uint64_t unpacked, most_unpacked;
    size_t member_count;
    Text path; // of the member in hand
} Reader;

static bool fail_archive(struct archive *archive, Error *error) {
    const char *reason = archive_error_string(archive);
    return error_set(error, ERROR_INVALID, "the payload is not a whole gzipped tar: %s",
                     reason ? reason : "it ends early");
}

bool package_member_read(const PackageMember *member, size_t limit, Text *content, Error *error) {
    if (member->size > limit)
        return error_set(error, ERROR_INVALID, "too large: the limit is %s",
                         units_size(limit).text);
    if (member->file)
        return file_read(member->file, limit, content, error);

    text_truncate(content, 0);
    char *place = text_reserve(content, member->size);
    if (archive_read_data(member->archive, place, member->size) != (la_ssize_t)member->size)
        return fail_archive(member->archive, error);
    content->size = member->size;
    place[member->size] = '\0';
    return true;
}

// Drops "." and empty parts, so that one file has one name.
static bool normalise_path(const char *stored, Text *path, Error *error) {
    text_truncate(path, 0);
    if (*stored == '/')
        return error_set(error, ERROR_INVALID, "an absolute path leads outside the package");
    if (strlen(stored) > PACKAGE_LONGEST_PATH)
        return error_set(error, ERROR_INVALID, "a path may have %d bytes", PACKAGE_LONGEST_PATH);
    for (const char *part = stored; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/"), dots = strspn(part, ".");
        if (length == 2 && dots == 2)
            return error_set(error, ERROR_INVALID, "the path climbs out of the package");
        if (length != 1 || dots != 1) {
            text_add(path, path->size > 0 ? "/" : "");
            text_append(path, part, length);
        }
        part += length;
    }
    return true;
}

static bool check_type(struct archive_entry *entry, Error *error) {
    mode_t type = archive_entry_filetype(entry);
    if (type == AE_IFLNK || archive_entry_hardlink(entry))
        return error_set(error, ERROR_INVALID, "a package may not hold a link");
    return type == AE_IFREG || type == AE_IFDIR ||
           error_set(error, ERROR_INVALID, "a package may not hold a device, pipe or socket");
}

// Goes by what a header announces, so that nothing oversized is ever inflated.
static bool check_limits(Reader *reader, la_int64_t size, Error *error) {
    if (size < 0 || size > PACKAGE_LARGEST_MEMBER)
        return error_set(error, ERROR_INVALID, "too large: the limit for a member is %s",
                         units_size(PACKAGE_LARGEST_MEMBER).text);
    if (++reader->member_count > PACKAGE_MOST_MEMBERS)
        return error_set(error, ERROR_INVALID, "too many members: the limit is %d",
                         PACKAGE_MOST_MEMBERS);
    uint64_t inflated = (uint64_t)archive_filter_bytes(reader->archive, 0);
    reader->unpacked = MAX(reader->unpacked + TAR_HEADER_SIZE, inflated) + (uint64_t)size;
    return reader->unpacked <= reader->most_unpacked ||
           error_set(error, ERROR_INVALID,
                     "too large when unpacked: the limit for a package of this size is %s",
                     units_size(reader->most_unpacked).text);
}

static bool read_member(Reader *reader, struct archive_entry *entry, Error *error) {
    const char *stored = archive_entry_pathname(entry);
    la_int64_t size = archive_entry_size(entry);
    if (!stored)
        return error_set(error, ERROR_INVALID, "a member has no readable name");
    bool ok = normalise_path(stored, &reader->path, error) && check_type(entry, error) &&
              check_limits(reader, size, error);
    if (ok && archive_entry_filetype(entry) == AE_IFREG) {
        PackageMember member = {text_string(&reader->path), (size_t)size, reader->archive};
        ok = reader->visit(reader->context, &member, error);
    }
    return ok || error_at(error, "%.500s", stored);
}

static bool read_members(Reader *reader, Error *error) {
    for (;;) {
        struct archive_entry *entry;
        int status = archive_read_next_header(reader->archive, &entry);
        if (status == ARCHIVE_EOF)
            return true;
        // A warning is for a pax name that the locale cannot spell, which is then kept as bytes.
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return fail_archive(reader->archive, error);
        if (!read_member(reader, entry, error))
            return false;
    }
}

static bool open_payload(struct archive *archive, int descriptor, uint64_t offset, Error *error) {
    if (lseek(descriptor, (off_t)offset, SEEK_SET) < 0)
        return error_system(error, "cannot read it");
    if (archive_read_support_filter_gzip(archive) != ARCHIVE_OK ||
        archive_read_support_format_tar(archive) != ARCHIVE_OK ||
        archive_read_open_fd(archive, descriptor, BLOCK_SIZE) != ARCHIVE_OK)
        return fail_archive(archive, error);
    // The file itself counts as a filter.
    return archive_filter_count(archive) <= 2 ||
           error_set(error, ERROR_INVALID, "the payload is compressed more than once");
}

bool package_is_at(const char *path) {
    Error ignored;
    int descriptor = file_open_regular(path, NULL, &ignored);
    if (descriptor < 0)
        return string_ends_with(path, ".run") && !folder_exists(path);

    char start[3] = {0};
    file_read_some(descriptor, start, sizeof start - 1);
    close(descriptor);
    return string_ends_with(path, ".run") || string_equal(start, "#!");
}

bool package_read(const char *path, Wrapper *wrapper, PackageVisitor *visit, void *context,
                  Error *error) {
    size_t size;
    int descriptor = file_open_regular(path, &size, error);
    if (descriptor < 0)
        return false;
    Reader reader = {archive_read_new(), visit, context,
                     .most_unpacked =
                         MAX((uint64_t)size * PACKAGE_HIGHEST_RATIO, PACKAGE_LARGEST_MEMBER)};
    bool ok = wrapper_read(descriptor, size, wrapper, error) &&
              open_payload(reader.archive, descriptor, wrapper->payload_offset, error) &&
              read_members(&reader, error);
    archive_read_free(reader.archive);
    text_free(&reader.path);
    close(descriptor);
    return ok || error_at(error, "%s", path);
}
