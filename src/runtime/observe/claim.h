// New files and folders that replace nobody's. A pid and a time do not make a name unique:
// containers that share a volume have the same ones.
#pragma once

#include "base/text.h"

typedef enum {
    CLAIM_MADE,
    CLAIM_TAKEN, // try another name
    CLAIM_FAILED,
} Claim;

// Both create any missing parents.
Claim claim_folder(const char *path, Error *error);
Claim claim_file(const char *path, const Text *content, Error *error);
