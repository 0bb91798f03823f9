// Plans for the copy family, which moves bytes whatever their dtype.
//
// A copy that changes the contiguous axis transposes squares of 16 bytes a side in registers, and
// a narrower plane by elements. Its knobs are "tile_rows" and "tile_columns", which are transposed
// together, and "staged", which passes each tile through scratch. That is usual when a stride is a
// multiple of 1 KiB, which crowds the cache.
#pragma once

#include "ops/view.h"

// Fails unless both views have one dtype, whose elements are whole bytes.
bool copy_check_dtypes(Lowering *lowering, const View *from, const View *to);
// Adds a part that copies between two views of one shape.
bool copy_add_part(Lowering *lowering, View from, View to);
// The same, to output 0, which must have the shape of `from`. `flags` are for view_output.
bool copy_to_output(Lowering *lowering, const View *from, int flags);
// Adds a part that clears a view, whose elements are whole bytes.
void copy_add_zeros(Lowering *lowering, View to);
