// Where each logical element of a stored tensor lies.
//
// In every layout that we undo, storage is a strided array of cells, and a cell holds neighbours
// along one axis: C0 of them in a blocked layout, and one in any other.
#pragma once

#include "formats/tensor/stored.h"

typedef struct {
    uint64_t extent;
    uint64_t stride; // in cells
    uint64_t block;  // steps along this axis that stay in one cell
    char label;      // N, C, D, H or W, if the format says; otherwise 0
} LayoutAxis;

typedef struct {
    LayoutAxis axes[CALL_HIGHEST_RANK];
    size_t rank;
    uint64_t cell;  // in elements
    bool as_stored; // a blocked layout that we cannot undo, taken with its padding
} Layout;

// `logical` is the tensor's origin shape, or a stand-in for it. Fails if the two contradict.
// The elements must be whole bytes.
bool layout_of(const StoredTensor *tensor, Integers logical, Layout *layout, Error *error);
// Ignores the format.
Layout layout_as_stored(const StoredTensor *tensor);
// Gives both the same axes in the same order, without those of extent 1, but with at least one.
// False if the shapes differ by more than that.
bool layouts_align(Layout *a, Layout *b);
uint64_t layout_count_elements(const Layout *layout);
