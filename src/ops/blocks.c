#include "ops/blocks.h"

#include "ops/axes.h"
#include "ops/movement/copy.h"

#include <assert.h>

bool blocks_are_supported(Format format) {
    const FormatBlocks *blocks = format_blocks(format);
    return blocks && blocks->has_kernels;
}

bool blocks_find(Lowering *lowering, const View *storage, BlockedShapes shapes,
                 BlockedLayout *layout) {
    // Each of the two cuts adds an axis to a view.
    if (!blocked_layout_find(shapes, layout) || layout->axis_count + 2 > CALL_HIGHEST_RANK)
        return lowering_invalid(lowering, "the shapes of %s do not suit %s", storage->label,
                                format_name(shapes.format));
    return view_expect_shape(lowering, storage, blocked_layout_shape(layout));
}

View blocks_view(View storage, const BlockedLayout *layout) {
    storage.rank = 0;
    for (int i = 0; i < layout->axis_count; i++)
        axes_append(&storage, layout->axes[i].extent, layout->axes[i].stride);
    return storage;
}

// A piece of a cut axis: the same elements of some blocks.
typedef struct {
    int axis;
    int64_t block, block_stride; // the size of a block, and the step to the next
    int64_t first_block, blocks; // which blocks
    int64_t first, elements;     // which elements of each
} Piece;

// The blocks that are full, the elements of the one that is not, and its padding.
enum { FULL, PARTIAL, PADDING };

static Piece piece_of(const BlockedLayout *layout, int index, int kind) {
    BlockedAxis axis = layout->axes[index];
    // Blocks that follow on from each other are as good as one, which makes fewer parts.
    if (axis.block_stride == axis.block * axis.stride)
        axis.block *= MAX(axis.blocks, 1);

    int64_t full = axis.extent / axis.block, rest = axis.extent % axis.block;
    if (kind == FULL)
        return (Piece){index, axis.block, axis.block_stride, 0, full, 0, axis.block};
    if (kind == PARTIAL)
        return (Piece){index, axis.block, axis.block_stride, full, 1, 0, rest};
    return (Piece){index, axis.block, axis.block_stride, full, rest > 0, rest, axis.block - rest};
}

static View select_piece(View view, Piece piece) {
    view.offset += piece.first_block * piece.block_stride + piece.first * view.stride[piece.axis];
    view.shape[piece.axis] = piece.elements;
    axes_append(&view, piece.blocks, piece.block_stride);
    return view;
}

// The same elements of a view that has no blocks.
static View select_plain_piece(View view, Piece piece) {
    // Only a stride that is in use is bounded.
    bool has_full_block = piece.block <= view.shape[piece.axis];
    piece.block_stride = has_full_block ? piece.block * view.stride[piece.axis] : 0;
    return select_piece(view, piece);
}

bool blocks_add_copies(Lowering *lowering, View plain, View storage, const BlockedLayout *layout,
                       bool to_storage) {
    assert(plain.rank == layout->axis_count);
    View whole = blocks_view(storage, layout);
    for (int column_kind = FULL; column_kind <= PARTIAL; column_kind++) {
        for (int row_kind = FULL; row_kind <= PARTIAL; row_kind++) {
            Piece columns = piece_of(layout, layout->columns, column_kind);
            Piece rows = piece_of(layout, layout->rows, row_kind);
            View a = select_plain_piece(select_plain_piece(plain, columns), rows);
            View b = select_piece(select_piece(whole, columns), rows);
            if (!copy_add_part(lowering, to_storage ? a : b, to_storage ? b : a))
                return false;
        }
    }
    return true;
}

// No two of the parts overlap, since different threads may write them.
void blocks_add_padding(Lowering *lowering, View storage, const BlockedLayout *layout) {
    View whole = blocks_view(storage, layout);
    Piece all_columns = piece_of(layout, layout->columns, FULL);
    all_columns.blocks = divide_up(whole.shape[layout->columns], all_columns.block);
    View spare_rows = select_piece(whole, piece_of(layout, layout->rows, PADDING));
    copy_add_zeros(lowering, select_piece(spare_rows, all_columns));

    View spare_columns = select_piece(whole, piece_of(layout, layout->columns, PADDING));
    for (int kind = FULL; kind <= PARTIAL; kind++)
        copy_add_zeros(lowering, select_piece(spare_columns, piece_of(layout, layout->rows, kind)));
}
