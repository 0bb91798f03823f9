// One operation (operations.h) applied at each point of a nest.
//
// A block is a range of the nest's flat index, and is computed in spans: runs of points over which
// every operand is contiguous, or has been made so in scratch.
#pragma once

#include "kernels/domain.h"
#include "kernels/elementwise/operations.h"

enum {
    ELEMENTWISE_MOST_INPUTS = 6,
    ELEMENTWISE_MOST_OUTPUTS = 4,
    ELEMENTWISE_MOST_OPERANDS = ELEMENTWISE_MOST_INPUTS + ELEMENTWISE_MOST_OUTPUTS,
    ELEMENTWISE_CONSTANTS = 3,
    ELEMENTWISE_PACKED_SPAN = 256,
    ELEMENTWISE_LONGEST_CYCLE = 64,
    // Of scratch, for each operand: a span, a cycle, and room for a grain to overshoot.
    ELEMENTWISE_BUFFER_BYTES = 8 * (ELEMENTWISE_PACKED_SPAN + ELEMENTWISE_LONGEST_CYCLE + 64),
    ELEMENTWISE_PANEL_BYTES = 64, // of each column of a panel
};

// How an operand's elements lie within a span.
#define ACCESS_DIRECT 0     // side by side
#define ACCESS_REPEATED 1   // all the same one
#define ACCESS_PACKED 2     // anyhow: they are copied to or from scratch
#define ACCESS_CYCLIC 3     // in a short cycle, which is copied to scratch once for a block
#define ACCESS_TRANSPOSED 4 // side by side down the columns: a panel of rows is turned in scratch
#define ACCESS_BITS 5       // bools, 8 to a byte and lowest first: offset and strides count bits
#define ACCESS_COUNTED 6    // nowhere: each is the int32 or int64 that would have been its offset

// How many elements a static kernel loads into each 32-bit lane.
#define SHARING_NONE 1
#define SHARING_PAIRS 2 // for bfloat16 results: see simd/interleaved.h
#define SHARING_BOOLS 4 // for logic, which treats all bytes alike

// The numbers that an optimiser's step depends on.
enum {
    ADAM_POWER_1,
    ADAM_POWER_2,
    ADAM_RATE,
    ADAM_DECAY,
    ADAM_BETA_1,
    ADAM_BETA_2,
    ADAM_EPSILON,
    ADAM_STEPS, // earlier ones, which the powers do not include
    ADAM_SETTINGS,
};

// The one element of a tensor, or a constant.
typedef struct {
    int64_t argument, element; // the argument is -1 for a constant
    int64_t value;             // the element's offset in bytes, or the constant as a real
} AdamSetting;

enum { ROUND_TO_EVEN, ROUND_DOWN, ROUND_UP, ROUND_TOWARDS_ZERO };

typedef struct {
    int64_t operation, domain;
    int64_t constants[ELEMENTWISE_CONSTANTS]; // reals, or integers in an integer domain
    int64_t input_count, operand_count;
    int64_t points, block_points;
    int64_t period; // no span crosses a multiple of this
    int64_t longest_span;
    int64_t access[ELEMENTWISE_MOST_OPERANDS];
    int64_t cycle[ELEMENTWISE_MOST_INPUTS];      // in points, with ACCESS_CYCLIC
    int64_t panel[ELEMENTWISE_MOST_INPUTS];      // its place in scratch, with ACCESS_TRANSPOSED
    Nest nest;                                   // of rank 1 or more
    Operand operands[ELEMENTWISE_MOST_OPERANDS]; // the inputs, then the outputs
    AdamSetting adam[ADAM_SETTINGS];
} ElementwiseTiling;
