// Plans for the copy family, which moves bytes whatever their dtype.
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
