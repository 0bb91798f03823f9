#include "analysis/compare/tiles.h"

#include "analysis/compare/decode.h"

#include <string.h>

// Elements, with padding. Two transposed files are then read in runs of 256 or more, and a tile's
// buffers come to a few MiB.
enum { LARGEST_TILE = 1 << 17 };

// The axes from the innermost in the file to the outermost.
static void order_by_stride(const Layout *layout, size_t *order) {
    for (size_t i = 0; i < layout->rank; i++) {
        size_t place = i;
        for (; place > 0 && layout->axes[order[place - 1]].stride > layout->axes[i].stride; place--)
            order[place] = order[place - 1];
        order[place] = i;
    }
}

static uint64_t cells_along(const LayoutAxis *axis, uint64_t first, uint64_t extent) {
    return (first + extent - 1) / axis->block - first / axis->block + 1;
}

static uint64_t padded_size(const Layout *layout, const uint64_t *extents) {
    uint64_t size = layout->cell;
    for (size_t i = 0; i < layout->rank; i++)
        size *= cells_along(&layout->axes[i], 0, extents[i]);
    return size;
}

// The axis along which a larger tile makes this file's runs longer, or the rank if it is whole.
static size_t axis_to_grow(const Layout *layout, const uint64_t *extents) {
    size_t best = layout->rank;
    for (size_t i = 0; i < layout->rank; i++) {
        const LayoutAxis *axis = &layout->axes[i];
        if (extents[i] < MIN(axis->block, axis->extent))
            return i;
        if (extents[i] < axis->extent &&
            (best == layout->rank || axis->stride < layout->axes[best].stride))
            best = i;
    }
    return best;
}

static void clip(Tile *tile, const Layout *layout) {
    tile->count = 1;
    for (size_t i = 0; i < layout->rank; i++) {
        tile->extent[i] = MIN(tile->full_extent[i], layout->axes[i].extent - tile->first[i]);
        tile->count *= tile->extent[i];
    }
}

// The two files take turns to double it.
Tile tile_first(const Layout *a, const Layout *b) {
    Tile tile = {0};
    uint64_t *extents = tile.full_extent;
    for (size_t i = 0; i < a->rank; i++)
        extents[i] = 1;
    for (int turn = 0; 2 * MAX(padded_size(a, extents), padded_size(b, extents)) <= LARGEST_TILE;
         turn++) {
        size_t axis = axis_to_grow(turn % 2 ? b : a, extents);
        if (axis == a->rank)
            break;
        extents[axis] = MIN(2 * extents[axis], a->axes[axis].extent);
    }
    clip(&tile, a);
    return tile;
}

bool tile_next(Tile *tile, const Layout *layout) {
    size_t order[CALL_HIGHEST_RANK];
    order_by_stride(layout, order);
    for (size_t i = 0; i < layout->rank; i++) {
        size_t axis = order[i];
        tile->first[axis] += tile->full_extent[axis];
        if (tile->first[axis] < layout->axes[axis].extent) {
            clip(tile, layout);
            return true;
        }
        tile->first[axis] = 0;
    }
    return false;
}

// The cells that a tile touches, as equal runs of the file. All in elements.
typedef struct {
    uint64_t start, length;
    struct {
        uint64_t count, stride;
    } loops[CALL_HIGHEST_RANK]; // the innermost first
    size_t loop_count;
} Runs;

static Runs plan_runs(TileReader *reader, const Tile *tile) {
    const Layout *layout = reader->layout;
    size_t order[CALL_HIGHEST_RANK];
    order_by_stride(layout, order);
    Runs runs = {.length = layout->cell};
    reader->loaded = layout->cell;
    for (size_t i = 0; i < layout->rank; i++) {
        const LayoutAxis *axis = &layout->axes[order[i]];
        uint64_t first = tile->first[order[i]], stride = axis->stride * layout->cell;
        uint64_t cells = cells_along(axis, first, tile->extent[order[i]]);
        runs.start += first / axis->block * stride;
        if (runs.loop_count == 0 && stride == runs.length) {
            runs.length *= cells;
        } else if (cells > 1) {
            runs.loops[runs.loop_count].count = cells;
            runs.loops[runs.loop_count++].stride = stride;
        }
        reader->strides[order[i]] = reader->loaded;
        reader->loaded *= cells;
    }
    return runs;
}

static uint64_t run_start(const Runs *runs, uint64_t number) {
    uint64_t start = runs->start;
    for (size_t i = 0; i < runs->loop_count; number /= runs->loops[i++].count)
        start += number % runs->loops[i].count * runs->loops[i].stride;
    return start;
}

static void reserve(TileReader *reader, size_t width) {
    if (reader->loaded <= reader->capacity)
        return;
    reader->capacity = reader->loaded;
    reader->bytes = memory_resize(reader->bytes, reader->capacity, width);
    reader->decoded = memory_resize(reader->decoded, reader->capacity, sizeof(double));
    for (size_t part = 0; part < COUNT_OF(reader->values); part++)
        reader->values[part] =
            memory_resize(reader->values[part], reader->capacity, sizeof(double));
}

bool tile_load(TileReader *reader, const Tile *tile, Error *error) {
    const StoredTensor *tensor = reader->tensor;
    size_t width = (size_t)dtype_size(tensor->dtype);
    Runs runs = plan_runs(reader, tile);
    reserve(reader, width);
    for (uint64_t i = 0; i * runs.length < reader->loaded; i++)
        if (!stored_bytes_read(reader->descriptor, tensor->position + run_start(&runs, i) * width,
                               reader->bytes + i * runs.length * width, runs.length * width, error))
            return false;
    if (tensor->big_endian)
        decode_swap(tensor->dtype, reader->bytes, reader->loaded);
    return true;
}

static bool is_row_major(const TileReader *reader, const Tile *tile) {
    uint64_t stride = 1;
    for (size_t i = reader->layout->rank; i-- > 0; stride *= tile->extent[i])
        if (tile->extent[i] > 1 && reader->strides[i] != stride)
            return false;
    return reader->layout->cell == 1;
}

// Elements have `width` bytes. Returns the end of what it wrote.
static char *gather(const TileReader *reader, const Tile *tile, size_t axis, size_t width,
                    const char *from, char *to) {
    uint64_t block = reader->layout->axes[axis].block, within = tile->first[axis] % block;
    bool innermost = axis + 1 == reader->layout->rank;
    for (uint64_t i = 0, cell = 0; i < tile->extent[axis]; i++) {
        const char *element = from + (cell + within) * width;
        if (!innermost)
            to = gather(reader, tile, axis + 1, width, element, to);
        else if (width == sizeof(double)) // a constant size is one move, and no call
            to = (char *)memcpy(to, element, sizeof(double)) + width;
        else
            to = mempcpy(to, element, width);
        if (++within == block) {
            within = 0;
            cell += reader->strides[axis];
        }
    }
    return to;
}

const double *tile_values(TileReader *reader, const Tile *tile, int part) {
    bool in_order = is_row_major(reader, tile);
    double *values = reader->values[part];
    decode_elements(reader->tensor->dtype, part, reader->bytes, reader->loaded,
                    in_order ? values : reader->decoded);
    if (!in_order)
        gather(reader, tile, 0, sizeof(double), (const char *)reader->decoded, (char *)values);
    return values;
}

void tile_copy(const TileReader *reader, const Tile *tile, void *elements) {
    size_t width = (size_t)dtype_size(reader->tensor->dtype);
    if (is_row_major(reader, tile))
        memcpy(elements, reader->bytes, tile->count * width);
    else
        gather(reader, tile, 0, width, reader->bytes, elements);
}

void tile_reader_free(TileReader *reader) {
    free(reader->bytes);
    free(reader->decoded);
    free(reader->values[0]);
    free(reader->values[1]);
}
