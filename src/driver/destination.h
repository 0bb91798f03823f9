// Where a build's package goes, and what it is called: the meaning of -o.
#pragma once

#include "package/signature.h"

typedef struct {
    char *folder;
    char *name; // without `.run`; also the package's folder once it is installed
    char *path;
    SignatureKey *signing_key; // or NULL
} Destination;

// `output` may be NULL. A default name starts with `prefix`. Free the destination in any case.
bool destination_choose(Destination *destination, const char *output, const char *prefix,
                        Error *error);
// The meaning of --sign. `path` may be NULL.
bool destination_load_key(Destination *destination, const char *path, Error *error);
// Creates the folder, and makes sure of it before any time is spent on compiling.
bool destination_prepare(const Destination *destination, Error *error);
// The same for any other file that `option` names.
bool destination_check_file(const char *option, const char *path, Error *error);
void destination_free(Destination *destination);
