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
} KernelCells;

// Finds the signature, or adds it with no calls. NULL if the cells make no sense.
Signature *signature_place(Profile *profile, const KernelCells *cells, Error *error);
// NULL, empty, `N/A` or `NA`.
bool cell_is_missing(const char *cell);
