// Tells what a killed run left from what a live one is using, and from what a user made.
//
// A temporary's name is PREFIX, then the node's tag, then anything; its owner holds a lock on it.
// A free lock proves the owner dead only on the owner's node, since some shared file systems keep
// locks local. What another node made, or this one before it restarted, must also be a week old.
#pragma once

#include <stdbool.h>

// Eight hex digits and a dash. Processes that share a kernel, and so its locks, share a tag.
const char *leftover_node_tag(void);
// Whether `name` has the form of a temporary's.
bool leftover_is_named(const char *name, const char *prefix);
// Takes the lock on a regular file, open for writing, if its owner is surely gone.
bool leftover_seize(const char *name, const char *prefix, int descriptor);
// Creates and locks a file. Fails with EEXIST if the name is taken, or if a cleaner got to the
// file before the lock did.
int leftover_create_locked(const char *path, unsigned mode);
