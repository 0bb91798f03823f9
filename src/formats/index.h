// The index, binary_info_config.json, from which a runtime learns each static kernel's key and
// file; and the JSON beside each kernel, from which its entry is made. Both formats are CANN's.
#pragma once

#include "base/json.h"
#include "call/call.h"

#define INDEX_FILE "binary_info_config.json"

enum { INDEX_LARGEST = 1 << 30, INDEX_MOST_WORKSPACES = 20, INDEX_MOST_BLOCKS = 65535 };

// How to launch a kernel.
typedef struct {
    const char *symbol;
    int core_type;
    uint32_t block_count;
    Integers workspace; // sizes in bytes
    // What CANN's runtime checks beside the key: the `platformInfo` of the kernel's JSON, and the
    // `deterministicLevel` in that. An index states neither.
    bool checks_cores, checks_level;
} KernelLaunch;

typedef struct {
    const char *type;
    const char *key;
    const char *platform; // what `simplifiedKeyWithPlatform` has after the key
    const char *path;     // of the object, relative to `ai_core`
    KernelLaunch launch;
    Integers value_dependent; // indexes of inputs; the file has their union for each type
} IndexEntry;

typedef struct {
    ARRAY(IndexEntry) entries; // those of a type lie together, and the first match wins
    size_t unusable_count;     // entries that the runtime would skip
    Arena arena;
} Index;

// Puts the entries in the order that index_write and a runtime need.
void index_sort(Index *index);
void index_write(const Index *index, Text *text);
// Free the index whether or not these succeed. Only index_load's errors name a file.
bool index_parse(const char *bytes, size_t size, Index *index, Error *error);
bool index_load(const char *path, Index *index, Error *error);
void index_free(Index *index);

// Reads a kernel's JSON, and fails unless it has all that an entry needs.
bool kernel_launch_parse(const char *bytes, size_t size, Arena *arena, KernelLaunch *launch,
                         Error *error);
