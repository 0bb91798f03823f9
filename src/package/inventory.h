// The static packages under one root, ours and the vendor's, as docs/package.md lays them out.
// Reading takes no lock and changes nothing.
#pragma once

#include "base/text.h"

#include <stdint.h>

typedef enum { INSTALLER_UNKNOWN, INSTALLER_RUNNING, INSTALLER_GONE } InstallerState;

// The process that ran a package.
typedef struct {
    int64_t pid;             // 0 if there is no record
    const char *name, *host; // may be NULL
    InstallerState state;
} Installer;

typedef struct {
    const char *name;
    double time;    // of its install, in seconds since 1970
    int64_t moment; // in nanoseconds; ranks a package that config.ini lacks
    Installer installer;
    bool leaving;             // an uninstall has begun
    size_t kernels, shadowed; // see inventory_count_kernels
} InstalledPackage;

typedef struct {
    char *root, *core;
    double time;                      // when it was read
    ARRAY(InstalledPackage) packages; // the one that wins comes first
    Arena arena;
} Inventory;

// `install_path` may be NULL, as for installed_root. Free it whether or not this succeeds.
bool inventory_read(Inventory *inventory, const char *install_path, Error *error);
// Counts the entries of each package's own index, and those of them that the runtime's index lacks.
// Warns of each index that cannot be read, and then returns false.
bool inventory_count_kernels(Inventory *inventory);
const InstalledPackage *inventory_find(const Inventory *inventory, const char *name);
double inventory_age(const Inventory *inventory, const InstalledPackage *package);
void inventory_free(Inventory *inventory);
