#include "analysis/compare/array.h"

#include "analysis/compare/decode.h"
#include "analysis/compare/tiles.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "formats/tensor/npy.h"

#include <unistd.h>

typedef struct {
    TensorSource source;
    TileReader reader;
    Draft draft;
    Dtype dtype;    // of the array
    Layout layout;  // of the array, aligned with the reader's
    uint64_t start; // of its elements in the file
    Text elements;  // of one tile, row-major
} Writer;

static Dtype widen(Dtype dtype) {
    switch (dtype) {
    case DTYPE_BFLOAT16:
    case DTYPE_FLOAT8_E5M2:
    case DTYPE_FLOAT8_E4M3FN: return DTYPE_FLOAT;
    case DTYPE_COMPLEX32: return DTYPE_COMPLEX64;
    default: return dtype;
    }
}

static void convert_tile(Writer *writer, const Tile *tile, void *elements) {
    if (writer->dtype == writer->reader.tensor->dtype) {
        tile_copy(&writer->reader, tile, elements);
        return;
    }
    size_t parts = writer->dtype == DTYPE_COMPLEX64 ? 2 : 1;
    for (size_t part = 0; part < parts; part++) {
        const double *values = tile_values(&writer->reader, tile, (int)part);
        for (size_t i = 0; i < tile->count; i++)
            ((float *)elements)[i * parts + part] = (float)values[i];
    }
}

// How many of the tile's elements at a time are neighbours in the array.
static size_t run_length(const Tile *tile, const Layout *layout) {
    size_t length = 1;
    for (size_t i = layout->rank; i-- > 0 && layout->axes[i].stride == length;)
        length *= tile->extent[i];
    return length;
}

static uint64_t place_in_array(const Tile *tile, const Layout *layout, size_t element) {
    uint64_t place = 0;
    for (size_t i = layout->rank; i-- > 0; element /= tile->extent[i])
        place += (tile->first[i] + element % tile->extent[i]) * layout->axes[i].stride;
    return place;
}

static bool write_at(const Draft *draft, uint64_t position, const void *bytes, size_t size,
                     Error *error) {
    if (lseek(draft->descriptor, (off_t)position, SEEK_SET) < 0 ||
        !file_write_all(draft->descriptor, bytes, size))
        return error_system(error, "cannot write %s", draft->path);
    return true;
}

static bool write_tile(Writer *writer, const Tile *tile, Error *error) {
    if (!tile_load(&writer->reader, tile, error))
        return error_at(error, "%s", writer->source.path);
    size_t width = (size_t)dtype_size(writer->dtype);
    char *elements = text_reserve(&writer->elements, tile->count * width);
    convert_tile(writer, tile, elements);

    size_t length = run_length(tile, &writer->layout);
    for (size_t done = 0; done < tile->count; done += length) {
        uint64_t position = writer->start + place_in_array(tile, &writer->layout, done) * width;
        if (!write_at(&writer->draft, position, elements + done * width, length * width, error))
            return false;
    }
    return interrupt_check(error);
}

static bool write_contents(Writer *writer, Layout stored, Error *error) {
    int64_t dimensions[CALL_HIGHEST_RANK];
    for (size_t i = 0; i < stored.rank; i++)
        dimensions[i] = (int64_t)stored.axes[i].extent;
    StoredTensor array = {.dtype = writer->dtype, .shape = {dimensions, stored.rank}};

    Text header = {0};
    npy_add_header(&header, array.dtype, array.shape);
    writer->start = header.size;
    bool ok = write_at(&writer->draft, 0, header.bytes, header.size, error);
    text_free(&header);
    if (!ok || layout_count_elements(&stored) == 0)
        return ok;

    writer->layout = layout_as_stored(&array);
    layouts_align(&stored, &writer->layout);
    writer->reader.layout = &stored;
    Tile tile = tile_first(&stored, &writer->layout);
    do
        ok = write_tile(writer, &tile, error);
    while (ok && tile_next(&tile, &stored));
    writer->reader.layout = NULL;
    return ok;
}

static bool write_file(Writer *writer, Layout stored, const char *path, Error *error) {
    if (!draft_open(&writer->draft, path, 0666, error))
        return false;
    if (write_contents(writer, stored, error))
        return draft_publish(&writer->draft, error);
    draft_discard(&writer->draft);
    return false;
}

bool array_write(TensorSource source, const char *path, const char **note, Error *error) {
    StoredTensor tensor = *source.tensor;
    int64_t size = (int64_t)stored_tensor_used_size(&tensor);
    *note = NULL;
    if (decode_parts(tensor.dtype) == PARTS_UNKNOWN) {
        tensor = (StoredTensor){.dtype = DTYPE_UINT8,
                                .format = FORMAT_ND,
                                .shape = {&size, 1},
                                .position = tensor.position};
        *note = "has the stored bytes, since NumPy lacks the type";
    }
    Layout stored;
    if (!layout_of(&tensor, tensor.origin_shape, &stored, error))
        return error_at(error, "%s", source.path);
    if (stored.as_stored)
        *note = "is as stored, with any padding, since its layout cannot be undone";

    int descriptor = file_open_regular(source.path, NULL, error);
    if (descriptor < 0)
        return false;
    Writer writer = {source, {descriptor, &tensor}, .dtype = widen(tensor.dtype)};
    bool ok = write_file(&writer, stored, path, error);
    tile_reader_free(&writer.reader);
    text_free(&writer.elements);
    close(descriptor);
    return ok;
}
