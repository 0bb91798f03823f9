#include "call/layout.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#define MOST_ELEMENTS 0x1p62

static int axis_named(const BlockedLayout *layout, char letter) {
    const char *found = strchr(layout->order, toupper(letter));
    assert(found);
    return layout->batch_rank + (int)(found - layout->order);
}

// What a letter of the format's `storage` counts.
static int64_t extent_of(const BlockedLayout *layout, char letter) {
    const BlockedAxis *axis = &layout->axes[axis_named(layout, letter)];
    return islower(letter) ? axis->block : axis->blocks;
}

static bool name_axes(BlockedLayout *layout, BlockedShapes shapes) {
    int rank = layout->rank = (int)shapes.logical.count;
    const char *order = shapes.order;
    if (format_is_matrix(layout->format)) {
        order = rank < 2 ? "N" : "MN"; // a vector is one row
        layout->batch_rank = MAX(rank - 2, 0);
    }
    size_t named = strlen(order);
    assert(named < sizeof layout->order);
    memcpy(layout->order, order, named);
    for (const char *letter = layout->format->storage; *letter; letter++)
        if (isupper(*letter) && !strchr(layout->order, *letter))
            layout->order[named++] = *letter;

    layout->axis_count = layout->batch_rank + (int)named;
    if (rank > layout->axis_count)
        return false;
    for (int i = 0; i < layout->axis_count; i++) {
        int64_t extent = i < rank ? shapes.logical.items[i] : 1;
        if (extent < 0)
            return false;
        layout->axes[i] = (BlockedAxis){.extent = extent, .block = 1, .blocks = extent};
    }
    return true;
}

static bool cut_axis(BlockedAxis *axis, int64_t block) {
    if (block < 1)
        return false;
    axis->block = block;
    axis->blocks = axis->extent / block + (axis->extent % block != 0);
    return true;
}

static bool cut_axes(BlockedLayout *layout, BlockedShapes shapes) {
    const FormatBlocks *format = layout->format;
    size_t dims = 1;
    for (const char *letter = format->storage; *letter; letter++)
        dims += *letter == ' ';
    if (shapes.stored.count < dims)
        return false;

    const char *last = format->storage + strlen(format->storage) - 1;
    const int64_t *last_dim = shapes.stored.items + shapes.stored.count - 1;
    layout->columns = axis_named(layout, last[0]);
    layout->rows = axis_named(layout, last[-2]);
    assert(islower(last[0]) && layout->rows != layout->columns);
    assert((format->height > 0) == (islower(last[-2]) != 0));

    if (!cut_axis(&layout->axes[layout->columns], format->width ? format->width : last_dim[0]))
        return false;
    if (!format->height)
        return true;
    return cut_axis(&layout->axes[layout->rows], shapes.any_height ? last_dim[-1] : format->height);
}

static bool is_plausible(const BlockedLayout *layout) {
    double elements = 1;
    for (int i = 0; i < layout->axis_count; i++)
        elements *= (double)MAX(layout->axes[i].blocks, 1) * (double)layout->axes[i].block;
    return elements < MOST_ELEMENTS;
}

static void find_shape(BlockedLayout *layout) {
    int dim = 0;
    for (; dim < layout->batch_rank; dim++)
        layout->shape[dim] = layout->axes[dim].extent;

    layout->shape[dim] = 1;
    for (const char *letter = layout->format->storage; *letter; letter++) {
        if (*letter == ' ')
            layout->shape[++dim] = 1;
        else
            layout->shape[dim] *= extent_of(layout, *letter);
    }
    layout->shape_rank = dim + 1;
}

bool blocked_layout_find(BlockedShapes shapes, BlockedLayout *layout) {
    *layout = (BlockedLayout){.format = format_blocks(shapes.format)};
    assert(layout->format && shapes.logical.count <= CALL_HIGHEST_RANK);
    if (!name_axes(layout, shapes) || !cut_axes(layout, shapes) || !is_plausible(layout))
        return false;
    find_shape(layout);

    int64_t strides[LAYOUT_MOST_AXES] = {0}, dense = 1;
    for (int dim = layout->shape_rank - 1; dim >= 0; dim--) {
        strides[dim] = dense;
        dense *= layout->shape[dim];
    }
    blocked_layout_set_strides(layout, strides);
    return true;
}

Integers blocked_layout_shape(const BlockedLayout *layout) {
    return (Integers){layout->shape, (size_t)layout->shape_rank};
}

void blocked_layout_set_strides(BlockedLayout *layout, const int64_t *strides) {
    int dim = 0;
    for (; dim < layout->batch_rank; dim++)
        layout->axes[dim].stride = layout->axes[dim].block_stride = strides[dim];

    int64_t rest = layout->shape[dim]; // what the dim's remaining letters count
    for (const char *letter = layout->format->storage; *letter; letter++) {
        if (*letter == ' ') {
            rest = layout->shape[++dim];
            continue;
        }
        rest /= MAX(extent_of(layout, *letter), 1);
        BlockedAxis *axis = &layout->axes[axis_named(layout, *letter)];
        axis->stride = rest * strides[dim]; // a cut axis has its small letter still to come
        if (isupper(*letter))
            axis->block_stride = axis->stride;
    }
}
