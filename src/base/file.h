// Files and folders. Every error names its path.
#pragma once

#include "base/text.h"

#include <sys/types.h>

// Opens a regular file for reading, and never blocks on a FIFO. Returns the descriptor, or -1.
int file_open_regular(const char *path, size_t *size, Error *error);
// read() and write(), carrying on after a signal.
ssize_t file_read_some(int descriptor, void *buffer, size_t size);
bool file_write_all(int descriptor, const void *bytes, size_t size);

// Replaces `content` with the whole of a regular file, and refuses one above `limit` bytes.
bool file_read(const char *path, size_t limit, Text *content, Error *error);
// Writes in place: for scratch files, which nobody else reads.
bool file_write(const char *path, const void *bytes, size_t size, Error *error);
// Writes through a Draft.
bool file_publish(const char *path, const void *bytes, size_t size, Error *error);
// For a path that the user names: publishes, with any missing folders, but writes through a link or
// into a device such as /dev/stdout.
bool file_save(const char *path, const void *bytes, size_t size, Error *error);
bool file_exists(const char *path);

// A file that appears by rename, whole or not at all. Until then it is `.draft-op_compiler-*`
// beside its place, named and locked as base/leftover.h says.
typedef struct {
    int descriptor; // open for reading and writing
    char *path, *temporary_path;
} Draft;

// `mode` is filtered by the umask.
bool draft_open(Draft *draft, const char *path, mode_t mode, Error *error);
// The same, but written in `folder`, which must be on the file system of `path`.
bool draft_open_in(Draft *draft, const char *folder, const char *path, mode_t mode, Error *error);
// Either of these releases the draft.
bool draft_publish(Draft *draft, Error *error);
void draft_discard(Draft *draft);
// Removes the drafts in a folder that nobody is writing.
void draft_clear_abandoned(const char *folder);

bool folder_exists(const char *path);
// With any missing parents.
bool folder_create(const char *path, Error *error);
// The names in a folder, sorted, without "." and "..".
bool folder_list(const char *path, Strings *names, Error *error);
// Visits the entries that one of our runs named with this prefix (leftover.h).
void folder_visit_leftovers(const char *folder, const char *prefix, void visit(const char *path));
// Removes a file or a tree as far as it can. Follows no link.
void tree_remove(const char *path);

// Results that are not const are the caller's to free.
char *path_join(const char *folder, const char *name);
char *path_parent(const char *path);
char *path_absolute(const char *path);
const char *path_name(const char *path);
