// Tensor layouts ("formats"), by the numbers of CANN's graph engine.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Only those that the code names; a Format holds any number that format_from_number takes.
typedef enum {
    FORMAT_NCHW = 0,
    FORMAT_NHWC = 1,
    FORMAT_ND = 2,
    FORMAT_FRACTAL_Z = 4,
    FORMAT_HWCN = 16,
    FORMAT_FRACTAL_NZ = 29,
    FORMAT_PANELS = 240, // our own, for a product's weights: clear of CANN's, and within a byte
    FORMAT_LAST = FORMAT_PANELS,
} Format;

// How a blocked format stores a tensor. call/layout.h works out shapes and strides from this.
typedef struct {
    // The dims of the storage, as words. A capital counts the blocks along a logical axis, or its
    // elements if it is not cut, and a small letter the elements of a block. A word of several
    // letters is their product. A matrix is [..., M, N], and its batch dims come first as they are.
    const char *storage;
    int height;       // of a block, if a second axis is cut: its words end the storage, "X x y"
    int width;        // the last dim, or 0 if each tensor chooses its own (C0)
    bool has_kernels; // on the host; otherwise the format is only read, to compare tensors
    const char *orders[4]; // that an image's axes may have, the likeliest first; none for a matrix
} FormatBlocks;

bool format_parse(const char *name, Format *format);
bool format_from_number(int64_t number, Format *format);
// As dumps spell it.
const char *format_name(Format format);
// Row-major over the logical shape: no blocks and no padding.
bool format_is_plain(Format format);
// NULL for a plain format, and for a blocked one that we cannot undo.
const FormatBlocks *format_blocks(Format format);

static inline bool format_is_matrix(const FormatBlocks *blocks) {
    return !blocks->orders[0];
}
