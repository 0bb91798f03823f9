// Finds the files below a folder. Links are followed, and no folder is entered twice.
#pragma once

#include "base/map.h"
#include "base/text.h"

typedef struct {
    bool (*wanted)(const char *name); // for files; NULL takes all
    bool (*enters)(const char *path); // for subfolders; NULL enters all
    size_t most_files;

    // In the order of their names within each folder. Anything but a folder counts as a file.
    ARRAY(const char *) paths;
    Strings folders;  // those that it entered
    Strings links;    // to folders that it may enter, even if it has been there; in no order
    Strings problems; // folders that could not be read, each with its cause
    Map visited;
    Arena arena;
} Walk;

// Adds to the walk. A root that is a file is taken whatever its name. Fails with ERROR_USAGE if
// the root cannot be read, and with ERROR_MACHINE if the machine keeps any folder from being read.
bool walk_add(Walk *walk, const char *root, Error *error);
void walk_free(Walk *walk);
