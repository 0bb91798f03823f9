// Reads the factors of a product, in any layout, into panels of words in scratch.
#pragma once

#include "kernels/product/words.h"

// These let the compiler drop, as it parses, the ways of reading that neither factor takes.
#define PRODUCT_GATHERS PRODUCT_HAS(PRODUCT_LEFT_GATHER | PRODUCT_RIGHT_GATHER)
#define PRODUCT_ALONG_DEPTH(reading)                              \
    (!PRODUCT_HAS(PRODUCT_LEFT_TRANSPOSE | PRODUCT_RIGHT_COPY) || \
     (PRODUCT_HAS(PRODUCT_LEFT_COPY | PRODUCT_RIGHT_TRANSPOSE) && (reading).along_depth))

// A rectangle of a factor. Whatever lies beyond it reads as zero.
typedef struct {
    const char *origin;
    int64_t element, element_size;
    int64_t line_stride, depth_stride; // in bytes
    int64_t lines, depth;
    int64_t strip;
} ProductWindow;

// A matrix of words in scratch, cut into panels that are `width` words (whole vectors) wide.
typedef struct {
    float *words;
    int64_t width, panel_stride;
    int64_t rows, columns; // all of them are written, with zeros beyond the source
} ProductPanels;

KERNEL_INLINE ProductWindow product_window_lines(ProductWindow window, int64_t first,
                                                 int64_t most) {
    window.origin += first * window.line_stride;
    window.lines = lesser(most, window.lines - first);
    return window;
}

KERNEL_INLINE ProductWindow product_window_steps(ProductWindow window, int64_t first,
                                                 int64_t most) {
    int64_t step_depth = PRODUCT_STEP_DEPTH(window.element);
    window.origin += first * step_depth * window.depth_stride;
    window.depth = lesser(most * step_depth, window.depth - first * step_depth);
    return window;
}

KERNEL_INLINE int64_t product_step_count(ProductWindow window) {
    return PRODUCT_IS_INTEGER(window.element) ? (window.depth + 1) >> 1 : window.depth;
}

// Copies `count` elements, `stride` bytes apart, to places `spacing` bytes apart.
KERNEL_INLINE void product_copy_elements(char *to, int64_t spacing, const char *from,
                                         int64_t stride, int64_t count, int64_t size) {
    for (int64_t i = 0; i < count; i++, to += spacing, from += stride) {
        if (ELEMENT_USED(ELEMENT_INT8) && size == 1)
            *to = *from;
        else if (size == 2)
            __builtin_memcpy(to, from, 2);
        else
            __builtin_memcpy(to, from, 4);
    }
}

// The rare vector that is partial or strided. Out of line, so that it is compiled once.
KERNEL_OUTLINE VFloat product_gather(int64_t element, const char *from, int64_t stride,
                                     int64_t count) {
    char bytes[VECTOR_BYTES] = {0};
    int64_t size = PRODUCT_IS_INTEGER(element) ? 1 : floats_size(element);
    product_copy_elements(bytes, size, from, stride, count, size);
    return product_load_steps(element, bytes);
}

KERNEL_OUTLINE VFloat product_gather_pairs(const char *from, int64_t line_stride,
                                           int64_t depth_stride, int64_t lines, int64_t depth) {
    char bytes[2 * LANES] = {0};
    for (int64_t i = 0; i < depth; i++)
        product_copy_elements(bytes + i, 2, from + i * depth_stride, line_stride, lines, 1);
    return product_load_steps(ELEMENT_INT8, bytes);
}

// LANES steps of one line. Without `gathers`, they are known to be there and contiguous.
KERNEL_INLINE VFloat product_read_steps(ProductWindow window, int gathers, int64_t line,
                                        int64_t step) {
    int64_t element = window.element, size = window.element_size;
    int64_t first = step * PRODUCT_STEP_DEPTH(element),
            whole = (int64_t)LANES * PRODUCT_STEP_DEPTH(element);
    if (PRODUCT_GATHERS && gathers && line >= window.lines)
        return (VFloat){0};
    const char *from = window.origin + line * window.line_stride + first * window.depth_stride;
    if (!PRODUCT_GATHERS || !gathers ||
        (window.depth_stride == size && first + whole <= window.depth))
        return product_load_steps(element, from);
    return product_gather(element, from, window.depth_stride, lesser(whole, window.depth - first));
}

// One step of LANES lines.
KERNEL_INLINE VFloat product_read_lines(ProductWindow window, int gathers, int64_t line,
                                        int64_t step) {
    int64_t element = window.element, first = step * PRODUCT_STEP_DEPTH(element);
    int64_t lines = lesser(LANES, window.lines - line), depth = window.depth - first;
    if (PRODUCT_GATHERS && gathers && (lines <= 0 || depth <= 0))
        return (VFloat){0};
    const char *from = window.origin + line * window.line_stride + first * window.depth_stride;
    if (!PRODUCT_GATHERS || !gathers ||
        (window.line_stride == window.element_size && lines == LANES &&
         (!PRODUCT_IS_INTEGER(element) || depth > 1)))
        return product_load_lines(element, from, window.depth_stride);
    if (PRODUCT_IS_INTEGER(element))
        return product_gather_pairs(from, window.line_stride, window.depth_stride, lines,
                                    lesser(depth, 2));
    return product_gather(element, from, window.line_stride, lines);
}

// How a packing loop reads: both are constants.
typedef struct {
    int along_depth, gathers;
} ProductReading;

// How far element `index` of an axis in strips lies from where the axis's stride would put it.
KERNEL_INLINE int64_t product_strip_shift(int64_t strip, int64_t index, int64_t stride,
                                          int64_t size) {
    return (int64_t)((uint64_t)index % (uint64_t)strip) * (size - stride);
}

// A vector that spans several strips.
KERNEL_OUTLINE VFloat product_gather_strips(ProductWindow window, int along_depth, int64_t line,
                                            int64_t step) {
    int64_t size = window.element_size, step_depth = PRODUCT_STEP_DEPTH(window.element);
    char bytes[VECTOR_BYTES] = {0};
    for (int64_t i = 0; i < LANES * step_depth; i++) {
        int64_t across = line + (along_depth ? 0 : i / step_depth);
        int64_t along = step * step_depth + (along_depth ? i : i % step_depth);
        if (across >= window.lines || along >= window.depth)
            continue;
        int64_t offset =
            across * window.line_stride + along * window.depth_stride +
            (along_depth ? product_strip_shift(window.strip, along, window.depth_stride, size)
                         : product_strip_shift(window.strip, across, window.line_stride, size));
        product_copy_elements(bytes + i * size, 0, window.origin + offset, 0, 1, size);
    }
    return product_load_steps(window.element, bytes);
}

// A vector of the `major`th line, if reading along the depth, or else of the `major`th step.
KERNEL_INLINE VFloat product_read(ProductWindow window, ProductReading reading, int64_t major,
                                  int64_t minor) {
    if (PRODUCT_HAS(PRODUCT_FACTOR_STRIPS) && window.strip) {
        int along = reading.along_depth;
        int64_t scale = along ? PRODUCT_STEP_DEPTH(window.element) : 1;
        if (window.strip % (LANES * scale) != 0)
            return product_gather_strips(window, along, along ? major : minor,
                                         along ? minor : major);
        // Within its strip, the vector lies as in a plain matrix.
        int64_t *stride = along ? &window.depth_stride : &window.line_stride;
        int64_t start = minor * scale / window.strip * window.strip;
        window.origin += start * (*stride - window.element_size);
        *stride = window.element_size;
    }
    return PRODUCT_ALONG_DEPTH(reading) ? product_read_steps(window, reading.gathers, major, minor)
                                        : product_read_lines(window, reading.gathers, minor, major);
}

// Reading across the lines takes short runs that are far apart, which processors do not foresee.
enum { PRODUCT_PACK_AHEAD = 8 };

KERNEL_INLINE void product_prefetch_lines(ProductWindow window, int64_t line, int64_t step) {
    int64_t depth = PRODUCT_STEP_DEPTH(window.element);
    for (int64_t i = 0; i < depth; i++)
        product_prefetch(window.origin,
                         line * window.line_stride + (step * depth + i) * window.depth_stride);
}

// For a factor that is read along the panels' rows.
KERNEL_INLINE void product_pack_copy(ProductWindow window, ProductReading reading,
                                     ProductPanels panels) {
    for (int64_t row = 0; row < panels.rows; row++) {
        float *to = panels.words + row * panels.width;
        for (int64_t column = 0, i = 0; column < panels.columns; column += LANES) {
            *(VFloat *)(to + i) = product_read(window, reading, row, column);
            if (!PRODUCT_ALONG_DEPTH(reading))
                product_prefetch_lines(window, column, row + PRODUCT_PACK_AHEAD);
            if ((i += LANES) == panels.width && panels.panel_stride) {
                to += panels.panel_stride;
                i = 0;
            }
        }
    }
}

// Interleaves the low or the high halves of each four lanes, which any target does in one go.
#define PRODUCT_ZIP(lane, half) ((lane) / 4 * 4 + (lane) % 4 / 2 + (half) + (lane) % 2 * LANES)

KERNEL_INLINE void product_zip(VFloat *a, VFloat *b) {
    VFloat low = SHUFFLE(*a, *b, EACH_LANE(PRODUCT_ZIP, 0));
    *b = SHUFFLE(*a, *b, EACH_LANE(PRODUCT_ZIP, 2));
    *a = low;
}

// Writes four vectors as LANES rows of four words.
KERNEL_INLINE void product_transpose(VFloat vectors[4], float *to, int64_t stride) {
    typedef float Quad __attribute__((vector_size(16)));
    product_zip(&vectors[0], &vectors[2]);
    product_zip(&vectors[1], &vectors[3]);
    product_zip(&vectors[0], &vectors[1]);
    product_zip(&vectors[2], &vectors[3]);
    UNROLL
    for (int row = 0; row < LANES; row++)
        *(Quad *)(to + row * stride) = ((const Quad *)&vectors[row % 4])[row / 4];
}

// For a factor that is read down the panels' columns. It writes rows up to a multiple of LANES.
KERNEL_INLINE void product_pack_transpose(ProductWindow window, ProductReading reading,
                                          ProductPanels panels) {
    float *to = panels.words;
    for (int64_t column = 0, i = 0; column < panels.columns; column += 4) {
        for (int64_t row = 0; row < panels.rows; row += LANES) {
            VFloat vectors[4];
            UNROLL
            for (int j = 0; j < 4; j++)
                vectors[j] = product_read(window, reading, column + j, row);
            for (int j = 0; !PRODUCT_ALONG_DEPTH(reading) && j < 4; j++)
                product_prefetch_lines(window, row, column + j + PRODUCT_PACK_AHEAD);
            product_transpose(vectors, to + row * panels.width + i, panels.width);
        }
        if ((i += 4) == panels.width) {
            to += panels.panel_stride;
            i = 0;
        }
    }
}

// The left factor becomes one panel with a row for each line, and then zeros up to `rows`.
KERNEL_INLINE void product_pack_left(const ProductTiling *tiling, ProductWindow window,
                                     int64_t rows, float *to) {
    enum { GATHERS = PRODUCT_HAS(PRODUCT_LEFT_GATHER) };
    int64_t stride = tiling->left_stride;
    ProductPanels panels = {to, stride, 0, window.lines, product_step_count(window)};
    if (PRODUCT_HAS(PRODUCT_LEFT_COPY) && tiling->left.along_depth) {
        product_pack_copy(window, (ProductReading){1, GATHERS}, panels);
    } else if (PRODUCT_HAS(PRODUCT_LEFT_TRANSPOSE)) {
        panels.columns = round_up(panels.columns, LANES);
        product_pack_transpose(window, (ProductReading){0, GATHERS}, panels);
    }
    // Whatever was there could be subnormal, and so slow to multiply.
    if (rows > window.lines)
        __builtin_memset(to + window.lines * stride, 0, (rows - window.lines) * stride * 4);
}

// The right factor becomes panels with a row for each step.
KERNEL_INLINE void product_pack_right(const ProductTiling *tiling, ProductWindow window,
                                      ProductPanels panels) {
    enum { GATHERS = PRODUCT_HAS(PRODUCT_RIGHT_GATHER) };
    if (PRODUCT_HAS(PRODUCT_RIGHT_TRANSPOSE) && tiling->right.along_depth)
        product_pack_transpose(window, (ProductReading){1, GATHERS}, panels);
    else if (PRODUCT_HAS(PRODUCT_RIGHT_COPY))
        product_pack_copy(window, (ProductReading){0, GATHERS}, panels);
}
