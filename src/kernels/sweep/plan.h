// How rows and reductions walk their tensors: for each position of the kept axes, over all of the
// reduced ones, a step of two vectors at a time.
//
// The lanes of a step lie *along* the innermost reduced axis, and are folded together at the end,
// or *across* the innermost kept axis, where each lane has a result of its own. The steps come in
// segments, each of which has one stride and is short enough to be summed naively.
#pragma once

#include "kernels/operand.h"

// A sum of squares or powers below this may have lost terms that underflowed.
#define SWEEP_LEAST_SUM 0x1p-80F

// Bits of the macro SWEEP_FEATURES.
enum {
    SWEEP_ACROSS = 1,
    SWEEP_TAIL = 2,         // some step has fewer elements than lanes
    SWEEP_STRIDED = 4,      // some operand's lanes are not adjacent
    SWEEP_SEGMENTS = 8,     // a sweep has more than one
    SWEEP_INTERLEAVED = 16, // all is bfloat16, held as even and odd elements, which saves shuffles
    SWEEP_NESTED = 32,      // the nest has more than one loop
    SWEEP_EVERY_FEATURE = 63,
};

typedef struct {
    int64_t features;
    int64_t lanes, tail;     // elements in a whole step and in a partial one
    int64_t runs, run_steps; // a run is the innermost reduced axis
    int64_t segment_steps, run_segments;
    int64_t width, tile_width, tiles; // of the axis that the lanes lie across; otherwise all 1
    int64_t items, items_per_block;   // an item is a tile, at one position of the other kept axes
    Nest nest;                        // the other kept axes, then the other reduced ones
} Sweep;

// A result with one element for each sweep has strides of 0 on the reduced axes.
typedef struct {
    Operand run;
    int64_t lane_stride, step_stride; // in elements
} SweepOperand;
