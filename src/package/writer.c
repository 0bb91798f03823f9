#include "package/writer.h"

#include "base/embedded.h"
#include "base/file.h"
#include "package/publish.h"
#include "package/script.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define CORE "static_kernel/ai_core/"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

// Leaves room in a file name for the suffixes of the signature and of the log folder.
enum { NAME_LONGEST = 240 };

struct PackageWriter {
    PackageKind kind;
    char *name;
    char *folder; // the package's own folder in the archive, with a final slash
    Draft draft;
    struct archive *archive;
    struct archive_entry *entry;
    Hasher hasher;         // of the payload
    uint64_t payload_size; // so far
    int write_errno;       // of the first write that failed; nothing is written after it
};

char *package_name_of(const char *path) {
    const char *file = path_name(path);
    size_t suffix = string_ends_with(file, ".run") ? strlen(".run") : 0;
    return string_format("%.*s", (int)(strlen(file) - suffix), file);
}

bool package_name_check(const char *name, Error *error) {
    static const char *const reserved[] = {"config", "config.ini", "version.info", "uninstall.sh"};
    const char *fault = NULL;
    if (!*name || strlen(name) > NAME_LONGEST)
        fault = "must have 1 to 240 characters";
    else if (name[strspn(name, NAME_CHARACTERS)])
        fault = "may hold only letters, digits, '_', '-' and '.'";
    else if (*name == '.')
        fault = "must not start with '.'";
    else if (strstr(name, ".o"))
        fault = "must not hold \".o\", where CANN's runtime cuts paths";
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (string_equal(name, reserved[i]))
            fault = "is one that the installer needs for itself";
    if (!fault)
        return true;
    Text shown = {0};
    text_add_printable(&shown, name);
    error_set(error, ERROR_USAGE, "the package name \"%.300s\" %s; choose another with -o",
              text_string(&shown), fault);
    text_free(&shown);
    return false;
}

// Never fails towards libarchive, which leaks its buffers when it is closed after a failure.
static la_ssize_t write_payload(struct archive *archive, void *context, const void *bytes,
                                size_t size) {
    (void)archive;
    PackageWriter *writer = context;
    if (!writer->write_errno && !file_write_all(writer->draft.descriptor, bytes, size))
        writer->write_errno = errno;
    hasher_add(&writer->hasher, bytes, size);
    writer->payload_size += size;
    return (la_ssize_t)size;
}

static bool check_progress(PackageWriter *writer, bool archived, Error *error) {
    if (writer->write_errno) {
        errno = writer->write_errno;
        return error_system(error, "cannot write %s", writer->draft.path);
    }
    if (archived)
        return true;
    const char *reason = archive_error_string(writer->archive);
    return error_set(error, ERROR_FAILED, "cannot write %s: %s", writer->draft.path,
                     reason ? reason : "libarchive failed");
}

static bool add_entry(PackageWriter *writer, const char *folder, const char *member, mode_t mode,
                      const void *bytes, size_t size, Error *error) {
    char *path = path_join(folder, member);
    archive_entry_copy_pathname(writer->entry, path);
    free(path);
    archive_entry_set_mode(writer->entry, mode);
    archive_entry_set_size(writer->entry, (la_int64_t)size);
    bool ok = archive_write_header(writer->archive, writer->entry) == ARCHIVE_OK &&
              (!size || archive_write_data(writer->archive, bytes, size) == (la_ssize_t)size);
    return check_progress(writer, ok, error);
}

static bool add_text(PackageWriter *writer, const char *folder, const char *member, mode_t mode,
                     const char *text, Error *error) {
    return add_entry(writer, folder, member, AE_IFREG | mode, text, strlen(text), error);
}

// The header runs the first member, so that must be install.py.
static bool add_scripts(PackageWriter *writer, Error *error) {
    Text installer = {0}, uninstaller = {0};
    script_add_installer(&installer);
    script_add_uninstaller(&uninstaller);
    const char *folder = writer->folder;
    bool ok = add_text(writer, folder, "scripts/install.py", 0644, installer.bytes, error) &&
              add_text(writer, folder, "scripts/uninstall.py", 0755, uninstaller.bytes, error) &&
              add_text(writer, folder, "scripts/help.info", 0644,
                       embedded_find(embedded_installer, "help.info")->bytes, error) &&
              add_text(writer, folder, "uninstall.sh", 0755,
                       embedded_find(embedded_installer, "uninstall.sh")->bytes, error);
    text_free(&installer);
    text_free(&uninstaller);
    return ok;
}

static bool add_layout(PackageWriter *writer, const char *version_line, Error *error) {
    if (writer->kind == PACKAGE_DEBUG)
        return add_text(writer, writer->folder, "version.info", 0644, version_line, error);
    char *priority = string_format("load_priority=%s", writer->name);
    bool ok = add_text(writer, CORE, "config.ini", 0644, priority, error) &&
              add_text(writer, CORE, "version.info", 0644, version_line, error) &&
              add_entry(writer, CORE, "config/", AE_IFDIR | 0755, NULL, 0, error);
    free(priority);
    return ok;
}

// Written twice: first to keep its place, and again once the payload's digest is known.
static bool write_header(PackageWriter *writer, Digest digest, Error *error) {
    Text text = {0};
    script_add_header(&text, &(PackageHeader){writer->kind == PACKAGE_DEBUG ? "debug" : "static",
                                              writer->name, writer->payload_size, digest});
    int descriptor = writer->draft.descriptor;
    bool ok = (lseek(descriptor, 0, SEEK_SET) == 0 &&
               file_write_all(descriptor, text.bytes, text.size)) ||
              error_system(error, "cannot write %s", writer->draft.path);
    text_free(&text);
    return ok;
}

// Level 1 packs kernels more than twice as fast as level 4, for a sixth more bytes.
static bool open_archive(PackageWriter *writer, Error *error) {
    struct archive *archive = writer->archive;
    bool ok = archive_write_set_format_gnutar(archive) == ARCHIVE_OK &&
              archive_write_add_filter_gzip(archive) == ARCHIVE_OK &&
              archive_write_set_options(archive, "gzip:compression-level=1,gzip:!timestamp") ==
                  ARCHIVE_OK &&
              archive_write_set_bytes_per_block(archive, 0) == ARCHIVE_OK &&
              archive_write_open(archive, writer, NULL, write_payload, NULL) == ARCHIVE_OK;
    return check_progress(writer, ok, error);
}

static char *name_of(const char *path, Error *error) {
    const char *file = path_name(path);
    if (!string_ends_with(file, ".run")) {
        error_set(error, ERROR_USAGE, "%s: the name of a package must end in .run", path);
        return NULL;
    }
    char *name = package_name_of(file);
    if (package_name_check(name, error))
        return name;
    free(name);
    return NULL;
}

PackageWriter *package_begin(const char *path, PackageKind kind, const char *version_line,
                             Error *error) {
    Draft draft;
    char *name = name_of(path, error);
    if (!name || !draft_open(&draft, path, 0777, error)) {
        free(name);
        return NULL;
    }
    PackageWriter *writer = memory_allocate(1, sizeof *writer);
    *writer = (PackageWriter){
        .kind = kind,
        .name = name,
        .folder =
            kind == PACKAGE_DEBUG ? string_copy("debug_kernel/") : string_format(CORE "%s/", name),
        .draft = draft,
        .archive = archive_write_new(),
        .entry = archive_entry_new(),
        .hasher = hasher_start(),
    };
    if (write_header(writer, (Digest){0}, error) && open_archive(writer, error) &&
        add_scripts(writer, error) && add_layout(writer, version_line, error))
        return writer;
    package_abandon(writer);
    return NULL;
}

// True for a relative path with no empty part, no "." and no "..".
static bool member_is_plain(const char *member) {
    for (const char *part = member;; part++) {
        size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") == length)
            return false;
        part += length;
        if (!*part)
            return true;
    }
}

bool package_add(PackageWriter *writer, const char *member, const void *bytes, size_t size,
                 Error *error) {
    if (!member_is_plain(member))
        return error_set(error, ERROR_INVALID, "%s: \"%s\" is not a path within the package",
                         writer->draft.path, member);
    return add_entry(writer, writer->folder, member, AE_IFREG | 0644, bytes, size, error);
}

// The draft and the hasher are already released.
static void release(PackageWriter *writer) {
    archive_write_free(writer->archive);
    archive_entry_free(writer->entry);
    free(writer->name);
    free(writer->folder);
    free(writer);
}

bool package_finish(PackageWriter *writer, SignatureKey *key, Error *error) {
    bool ok = check_progress(writer, archive_write_close(writer->archive) == ARCHIVE_OK, error);
    Digest digest = hasher_finish(&writer->hasher);
    if (ok && write_header(writer, digest, error)) {
        ok = package_publish(&writer->draft, key, error);
    } else {
        ok = false;
        draft_discard(&writer->draft);
    }
    release(writer);
    return ok;
}

void package_abandon(PackageWriter *writer) {
    archive_write_close(writer->archive);
    hasher_finish(&writer->hasher);
    draft_discard(&writer->draft);
    release(writer);
}
