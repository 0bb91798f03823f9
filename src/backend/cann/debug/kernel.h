// Finds the installed kernels that a debug build compiles again: static ones from packages, and
// the toolkit's built-in dynamic ones.
#pragma once

#include "backend/backend.h"
#include "backend/cann/toolkit.h"

typedef struct {
    const Toolkit *toolkit;
    char *core;     // the `ai_core` folder of the static packages
    char *built_in; // the `kernel` folder of the dynamic kernels
    Index index;    // of the static packages; empty if there is none
} Installation;

struct InstalledKernel {
    char *name;   // of its two files, without a suffix
    char *folder; // the name of the folder that holds them
    char *type;
    bool is_static, deterministic;
    cJSON *description; // has a `supportInfo`
};

// Free the installation whether or not this succeeds.
bool installation_open(Installation *installation, const Toolkit *toolkit, Error *error);
void installation_free(Installation *installation);

// Free the kernel whether or not these succeed.
// By its symbol or the name of its files: among the static kernels, then the dynamic ones.
bool installed_kernel_find(const Installation *installation, const char *name,
                           InstalledKernel *kernel, Error *error);
// By the path of the object that served `call`.
bool installed_kernel_load(const char *object, const Call *call, InstalledKernel *kernel,
                           Error *error);
void installed_kernel_free(InstalledKernel *kernel);

// Whether `path` ends in one of the kernel's two files.
bool installed_kernel_owns(const InstalledKernel *kernel, const char *path);
