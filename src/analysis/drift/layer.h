// Adds one layer to a baseline. Layers are added from the top down, so the first entry wins.
#pragma once

#include "analysis/drift/baseline.h"
#include "package/manifest.h"

typedef struct {
    Baseline *baseline;
    const BaselineOptions *options;
    Strings replacing; // `NAME/SOC` of the packages so far, which replace any below them
} Stack;

// One package's kernels for one chip.
typedef struct {
    const char *label;        // what messages call it
    const char *soc;          // the folder of its kernels
    const Manifest *manifest; // NULL for the vendor's
    const char *root;         // where it is installed; NULL for a .run file
} Source;

// What became of a kernel's two files.
typedef struct {
    bool gone, empty;    // either of them
    const char *origins; // from its description; may be NULL
} KernelState;

// In package_layer.c and tree_layer.c. `core` is a tree's `ai_core`.
bool stack_add_package(Stack *stack, const char *path, Error *error);
bool stack_add_tree(Stack *stack, const char *core, Error *error);

// The rest, in layer.c, is what the layers share.

// Copies the entry's key, platform and name, and takes its type from its key.
void stack_add_entry(Stack *stack, BaselineEntry entry);
void stack_add_kernel(Stack *stack, const Source *source, const IndexEntry *indexed,
                      KernelState state);
// Adds all but its kernels: its chip, its toolkit and what its build left out.
void stack_add_source(Stack *stack, const Source *source);
bool stack_replaces(const Stack *stack, const char *name, const char *soc);
void stack_warn_of_unusable(Stack *stack, const Index *index, const char *path);

// The path of the JSON beside a kernel. The caller frees it.
char *description_path(const char *object);
// The `origins` of a host kernel's JSON, which last as long as the baseline; or NULL.
const char *stack_read_origins(Stack *stack, const Text *description);
