// The files of a debug package's `config/<soc>/`, from which a runtime learns of its kernels. They
// are the installed ones, cut down to the kernels that were rebuilt.
#pragma once

#include "backend/cann/debug/kernel.h"

typedef struct {
    const Installation *installation;
    Index statics;
    ARRAY(const InstalledKernel *) dynamics;
    cJSON *files; // once finished: an object with a member for each file
} DebugListing;

// `description` is the rebuilt kernel's JSON, and `member` its object's path in the package.
bool debug_listing_add(DebugListing *listing, const InstalledKernel *kernel,
                       const Text *description, const char *member, Error *error);
bool debug_listing_finish(DebugListing *listing, Error *error);
// Whether the finished listing has the kernel.
bool debug_listing_has(const DebugListing *listing, const InstalledKernel *kernel);
void debug_listing_free(DebugListing *listing);
