// What a package holds, learnt in one pass that parses only its index and its manifest.
#pragma once

#include "base/map.h"
#include "formats/index.h"
#include "package/manifest.h"
#include "package/reader.h"

typedef enum {
    ROLE_OBJECT,      // SOC/OP/NAME.o
    ROLE_DESCRIPTION, // SOC/OP/NAME.json
    ROLE_DUMP,        // config/SOC/shape_info/*
    ROLE_INDEX,       // config/SOC/binary_info_config.json
    ROLE_OTHER,
    ROLE_STRAY, // in no place that a package has
    ROLE_COUNT,
} PackageRole;

typedef struct {
    const char *path; // below `ai_core/`, like an entry's; in a debug package, from the top
    size_t size;
    PackageRole role;
} PackageFile;

typedef struct {
    const char *name; // of the folder that it installs
    const char *soc;
    const char *version_line; // from version.info, or NULL
    bool is_debug;
    Index index; // the package's own; empty in a debug package, whose index has another format
    bool has_manifest;
    Manifest manifest;
    Wrapper wrapper;
    ARRAY(PackageFile *) files; // in the archive's order
    struct {
        size_t count;
        uint64_t bytes;
    } totals[ROLE_COUNT];
    Map files_by_path;
    Arena arena;
} PackageContents;

// Sees the bytes of each kernel, description and dump, and of a debug package's index.
typedef void PackageFileVisitor(void *context, const PackageContents *contents,
                                const PackageFile *file, const Text *bytes);

// Free the contents whether or not these succeed. Errors name the file.
bool package_contents_read(PackageContents *contents, const char *path, Error *error);
bool package_contents_visit(PackageContents *contents, const char *path, PackageFileVisitor *visit,
                            void *context, Error *error);
// The same for one chip's part of the package `name` that is installed in `core`. It has no
// wrapper.
bool package_contents_visit_installed(PackageContents *contents, const char *core, const char *name,
                                      const char *soc, PackageFileVisitor *visit, void *context,
                                      Error *error);
void package_contents_free(PackageContents *contents);

// Adds the chips that have an index under `folder`: an installed package, or `ai_core` itself.
void package_add_installed_chips(const char *folder, Strings *socs);

// NULL if there is none.
const PackageFile *package_contents_find(const PackageContents *contents, const char *path);
