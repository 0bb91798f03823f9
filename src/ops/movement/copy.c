#include "ops/movement/copy.h"

#include "kernels/copy/tiling.h"
#include "ops/axes.h"

enum { TILE_BYTES = 1 << 15 };

bool copy_check_dtypes(Lowering *lowering, const View *from, const View *to) {
    if (!view_expect_dtype(lowering, to, from->dtype))
        return false;
    return dtype_size(from->dtype) > 0 ||
           lowering_unsupported(lowering, "%s is %s, whose elements are not whole bytes",
                                from->label, dtype_name(from->dtype));
}

static void measure_in_bytes(View *view) {
    int64_t size = dtype_size(view->dtype);
    view->dtype = DTYPE_UINT8;
    view->offset *= size;
    for (int axis = 0; axis < view->rank; axis++)
        view->stride[axis] *= size;
}

static bool last_stride_is(const View *view, int64_t stride) {
    return view->rank > 0 && view->stride[view->rank - 1] == stride;
}

// Turns the views into bytes, and removes from them the run that is contiguous in both.
static int64_t take_run(View *from, View *to) {
    int64_t size = dtype_size(to->dtype);
    if (last_stride_is(from, 1) && last_stride_is(to, 1)) {
        axes_take(from, from->rank - 1);
        size *= axes_take(to, to->rank - 1).extent;
    }
    measure_in_bytes(from);
    measure_in_bytes(to);
    return size;
}

static int find_stride(const View *view, int64_t stride) {
    int axis = view->rank - 1;
    while (axis >= 0 && view->stride[axis] != stride)
        axis--;
    return axis;
}

static void take_columns(CopyTiling *tiling, View *from, View *to) {
    int64_t run = take_run(from, to);
    Axis source = {run, 1}, destination = source;
    tiling->way = COPY_RUNS;
    tiling->unit = 1;
    if (to->rank > 0 && (run == 1 || run == 2 || run == 4 || run == 8)) {
        source = axes_take(from, from->rank - 1);
        destination = axes_take(to, to->rank - 1);
        tiling->unit = run;
        tiling->way = COPY_SCATTER;
        if (destination.stride == run && source.stride == 0)
            tiling->way = COPY_FILL;
        else if (destination.stride == run && find_stride(from, run) >= 0)
            tiling->way = COPY_TRANSPOSE;
    }
    tiling->columns = destination.extent;
    tiling->from.column_stride = source.stride;
    tiling->to.column_stride = destination.stride;
}

static void take_rows(CopyTiling *tiling, View *from, View *to) {
    int axis = tiling->way == COPY_TRANSPOSE ? find_stride(from, tiling->unit) : to->rank - 1;
    Axis destination = axes_take(to, axis);
    tiling->rows = destination.extent;
    tiling->from.row_stride = axes_take(from, axis).stride;
    tiling->to.row_stride = destination.stride;
}

static void choose_tile(Lowering *lowering, CopyTiling *tiling) {
    int64_t units = TILE_BYTES / tiling->unit, columns = units;
    if (tiling->way == COPY_TRANSPOSE) {
        columns = lowering_choose(lowering, "tile_columns", 128, 16, 32, 64, 128, 256);
        units = columns * lowering_choose(lowering, "tile_rows", 128, 16, 32, 64, 128, 256);
        columns = MAX(columns, round_up(units / tiling->rows, 16));
    }
    tiling->tile_columns = MIN(columns, tiling->columns);
    int64_t rows = divide_up(units, tiling->tile_columns);
    tiling->tile_rows =
        MIN(tiling->way == COPY_TRANSPOSE ? round_up(rows, 16) : rows, tiling->rows);
}

// Lines that lie a large power of two apart evict each other from the cache before they are used
// up, unless the tile passes through scratch, where they lie an odd number of cache lines apart.
static void choose_staging(Lowering *lowering, CopyTiling *tiling) {
    bool collide = tiling->from.column_stride % 1024 == 0 || tiling->to.row_stride % 1024 == 0;
    if (tiling->way == COPY_TRANSPOSE && lowering_choose(lowering, "staged", collide, 0, 1))
        tiling->staging_stride = (divide_up(tiling->tile_columns * tiling->unit, 64) | 1) * 64;
}

static void add_tiles(Lowering *lowering, CopyTiling tiling, View from, View to) {
    take_rows(&tiling, &from, &to);
    choose_tile(lowering, &tiling);
    choose_staging(lowering, &tiling);
    tiling.planes = nest_of(&to);
    tiling.from.plane = operand_of(&from);
    tiling.to.plane = operand_of(&to);
    tiling.tiles = view_element_count(&to) * divide_up(tiling.rows, tiling.tile_rows) *
                   divide_up(tiling.columns, tiling.tile_columns);
    tiling.tiles_per_block = lowering_items_per_block(
        lowering, tiling.tiles, 2 * tiling.tile_rows * tiling.tile_columns * tiling.unit);
    lowering_define(lowering, "COPY_WAYS", tiling.way);
    lowering_define(lowering, "COPY_UNITS",
                    tiling.way & (COPY_RUNS | COPY_ZEROS) ? 0 : tiling.unit);
    lowering_add_part(lowering, "copy", &tiling, sizeof tiling,
                      divide_up(tiling.tiles, tiling.tiles_per_block),
                      tiling.tile_rows * tiling.staging_stride);
}

bool copy_add_part(Lowering *lowering, View from, View to) {
    if (!copy_check_dtypes(lowering, &from, &to))
        return false;
    if (view_element_count(&to) == 0)
        return true;
    CopyTiling tiling = {0};
    axes_simplify((View *[]){&to, &from}, 2);
    take_columns(&tiling, &from, &to);
    add_tiles(lowering, tiling, from, to);
    return true;
}

bool copy_to_output(Lowering *lowering, const View *from, int flags) {
    View y;
    if (!view_output(lowering, 0, flags, &y) || !view_expect_shape(lowering, &y, view_shape(from)))
        return false;
    View source = *from;
    return view_broadcast(lowering, &source, view_shape(&y)) && copy_add_part(lowering, source, y);
}

void copy_add_zeros(Lowering *lowering, View to) {
    if (view_element_count(&to) == 0)
        return;
    axes_simplify((View *[]){&to}, 1);
    View unread = to;
    CopyTiling tiling = {COPY_ZEROS, .unit = 1, .columns = take_run(&unread, &to),
                         .to.column_stride = 1};
    add_tiles(lowering, tiling, unread, to);
}
