// From the cells that describe a kernel, in any version's spelling, to its signature.
#pragma once

#include "formats/profile/profile.h"

// Lists with `;` between tensors. Any may be NULL.
typedef struct {
    const char *shapes, *dtypes, *formats;
} TensorCells;

typedef struct {
    const char *type, *name, *core; // any may be NULL
    TensorCells inputs, outputs;
    bool name_is_symbol; // it tells kernels apart, instead of launches
    const char *state;   // `OP State`, or NULL
    const char *call;    // as `bench` describes it, or NULL
} KernelCells;

// Finds the signature, or adds it with no calls. NULL if the cells make no sense.
Signature *signature_place(Profile *profile, const KernelCells *cells, Error *error);
// Finds the like of another profile's signature, or adds it with no calls and borrowed strings.
Signature *signature_adopt(Profile *profile, const Signature *model);
// Whether the launch was of a static kernel.
bool kernel_is_static(const KernelCells *cells);
// NULL, empty, `N/A` or `NA`.
bool cell_is_missing(const char *cell);
