#include "analysis/compare/deviation.h"

#include "analysis/compare/decode.h"
#include "analysis/compare/tiles.h"
#include "base/file.h"
#include "base/interrupt.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    const char *path;
    const StoredTensor *tensor;
    const Layout *selection;
    int descriptor;
    Layout layout;
} Side;

static bool conclude(Deviation *deviation, Verdict verdict, const char *reason) {
    *deviation = (Deviation){verdict, reason};
    return true;
}

static void add_tile(MetricSums *sums, TileReader *a, TileReader *b, const Tile *tile) {
    Parts parts_a = decode_parts(a->tensor->dtype), parts_b = decode_parts(b->tensor->dtype);
    const double *values_a[2] = {tile_values(a, tile, 0)}, *values_b[2] = {tile_values(b, tile, 0)};
    Parts parts = parts_a == parts_b ? parts_a : PARTS_ONE;
    if (parts != PARTS_ONE) {
        values_a[1] = tile_values(a, tile, 1);
        values_b[1] = tile_values(b, tile, 1);
    }
    if (parts == PARTS_REMAINDER)
        metrics_add_exact(sums, values_a, values_b, tile->count);
    else
        for (int part = 0; part <= (parts == PARTS_COMPLEX); part++)
            metrics_add(sums, values_a[part], values_b[part], tile->count);
}

static bool add_tiles(const Side *a, const Side *b, MetricSums *sums, Error *error) {
    if (layout_count_elements(&a->layout) == 0)
        return true;
    TileReader reader_a = {a->descriptor, a->tensor, &a->layout};
    TileReader reader_b = {b->descriptor, b->tensor, &b->layout};
    Tile tile = tile_first(&a->layout, &b->layout);
    bool ok;
    do {
        ok = (tile_load(&reader_a, &tile, error) || error_at(error, "%s", a->path)) &&
             (tile_load(&reader_b, &tile, error) || error_at(error, "%s", b->path)) &&
             interrupt_check(error);
        if (ok)
            add_tile(sums, &reader_a, &reader_b, &tile);
    } while (ok && tile_next(&tile, &a->layout));
    tile_reader_free(&reader_a);
    tile_reader_free(&reader_b);
    return ok;
}

// A blocked tensor that does not state its logical shape is tried with that of the other.
static bool find_layout(Side *side, const StoredTensor *other, Error *error) {
    const StoredTensor *tensor = side->tensor;
    if (side->selection) {
        side->layout = *side->selection;
        return true;
    }
    if (tensor->origin_shape.count > 0)
        return layout_of(tensor, tensor->origin_shape, &side->layout, error) ||
               error_at(error, "%s", side->path);
    Integers borrowed = other->origin_shape.count > 0 ? other->origin_shape : other->shape;
    if (!layout_of(tensor, borrowed, &side->layout, error))
        side->layout = layout_as_stored(tensor);
    return true;
}

static bool same_storage(const StoredTensor *a, const StoredTensor *b) {
    return a->format == b->format && a->sub_format == b->sub_format &&
           integers_equal(a->shape, b->shape);
}

static bool compare_numbers(Side *a, Side *b, const Thresholds *thresholds, Deviation *deviation,
                            Error *error) {
    if (!find_layout(a, b->tensor, error) || !find_layout(b, a->tensor, error))
        return false;
    bool as_stored = a->layout.as_stored || b->layout.as_stored;
    if (as_stored && !same_storage(a->tensor, b->tensor))
        return conclude(deviation, VERDICT_FAILED, "the storage differs, and cannot be undone");
    if (!layouts_align(&a->layout, &b->layout))
        return conclude(deviation, VERDICT_FAILED, "the shapes differ");
    MetricSums sums = {0};
    if (!add_tiles(a, b, &sums, error))
        return false;
    Metrics metrics = metrics_finish(&sums);
    const char *fault = metrics_fault(&metrics, thresholds);
    const char *note = as_stored ? "compared as stored, with any padding" : NULL;
    *deviation =
        (Deviation){fault ? VERDICT_FAILED : VERDICT_PASSED, fault ? fault : note, true, metrics};
    return true;
}

static bool read_piece(const Side *side, uint64_t start, char *piece, size_t size, Error *error) {
    return stored_bytes_read(side->descriptor, side->tensor->position + start, piece, size,
                             error) ||
           error_at(error, "%s", side->path);
}

static bool compare_bytes(const Side *a, const Side *b, bool *same, Error *error) {
    char piece_a[1 << 15], piece_b[sizeof piece_a];
    uint64_t total = stored_tensor_used_size(a->tensor);
    *same = total == stored_tensor_used_size(b->tensor);
    for (uint64_t done = 0; *same && done < total; done += sizeof piece_a) {
        size_t size = MIN(sizeof piece_a, total - done);
        if (!read_piece(a, done, piece_a, size, error) ||
            !read_piece(b, done, piece_b, size, error) || !interrupt_check(error))
            return false;
        *same = memcmp(piece_a, piece_b, size) == 0;
    }
    return true;
}

// For text, and types whose values we cannot read.
static bool compare_opaque(const Side *a, const Side *b, Deviation *deviation, Error *error) {
    if (a->tensor->dtype != b->tensor->dtype || a->tensor->type_number != b->tensor->type_number)
        return conclude(deviation, VERDICT_FAILED, "the types differ");
    if (!same_storage(a->tensor, b->tensor) || a->tensor->column_major != b->tensor->column_major)
        return conclude(deviation, VERDICT_FAILED, "the shapes or layouts differ");
    bool same;
    return compare_bytes(a, b, &same, error) &&
           conclude(deviation, same ? VERDICT_PASSED : VERDICT_FAILED,
                    same ? "the bytes are equal" : "the bytes differ");
}

static bool compare(Side *a, Side *b, const Thresholds *thresholds, Deviation *deviation,
                    Error *error) {
    bool lacks_a = stored_tensor_lacks_data(a->tensor),
         lacks_b = stored_tensor_lacks_data(b->tensor);
    if (lacks_a && lacks_b)
        return conclude(deviation, VERDICT_SKIPPED, "no data was saved");
    if (lacks_a || lacks_b)
        return conclude(deviation, VERDICT_UNPAIRED, lacks_a ? "no data in A" : "no data in B");
    Parts parts_a = decode_parts(a->tensor->dtype), parts_b = decode_parts(b->tensor->dtype);
    if (parts_a == PARTS_UNKNOWN || parts_b == PARTS_UNKNOWN ||
        (parts_a == PARTS_COMPLEX) != (parts_b == PARTS_COMPLEX))
        return compare_opaque(a, b, deviation, error);
    return compare_numbers(a, b, thresholds, deviation, error);
}

bool deviation_measure(TensorSource a, TensorSource b, const Thresholds *thresholds,
                       Deviation *deviation, Error *error) {
    Side side_a = {a.path, a.tensor, a.selection, file_open_regular(a.path, NULL, error)};
    if (side_a.descriptor < 0)
        return false;
    Side side_b = {b.path, b.tensor, b.selection, file_open_regular(b.path, NULL, error)};
    bool ok = side_b.descriptor >= 0 && compare(&side_a, &side_b, thresholds, deviation, error);
    if (side_b.descriptor >= 0)
        close(side_b.descriptor);
    close(side_a.descriptor);
    return ok;
}
