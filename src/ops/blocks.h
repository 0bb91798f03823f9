// Views of tensors in blocked formats. Such a tensor is strided over its logical shape but for two
// axes, its rows and its columns, which are cut into blocks.
#pragma once

#include "call/layout.h"
#include "ops/view.h"

// Whether there are kernels for the format's blocks.
bool blocks_are_supported(Format format);
// Fails unless `storage` has the shape that the logical one calls for. The strides are dense.
bool blocks_find(Lowering *lowering, const View *storage, BlockedShapes shapes,
                 BlockedLayout *layout);
// The storage by the layout's axes, with the strides that hold within a block.
View blocks_view(View storage, const BlockedLayout *layout);
// Adds the parts that copy between a plain view with the layout's axes and the storage.
bool blocks_add_copies(Lowering *lowering, View plain, View storage, const BlockedLayout *layout,
                       bool to_storage);
// Adds the parts that zero the storage's padding.
void blocks_add_padding(Lowering *lowering, View storage, const BlockedLayout *layout);
