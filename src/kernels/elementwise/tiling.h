// An expression, computed at each point of a nest.
//
// A block is a range of the nest's flat index, and is computed in spans: runs of points over which
// every operand is contiguous, or has been made so in scratch.
#pragma once

#include "kernels/expression/handle.h"

enum {
    ELEMENTWISE_MOST_OPERANDS = EXPRESSION_MOST_INPUTS + EXPRESSION_MOST_OUTPUTS,
    ELEMENTWISE_PACKED_SPAN = 256,
    ELEMENTWISE_LONGEST_CYCLE = 64,
    // Of scratch, for each operand: a span, a cycle, and room for a grain to overshoot.
    ELEMENTWISE_BUFFER_BYTES = 8 * (ELEMENTWISE_PACKED_SPAN + ELEMENTWISE_LONGEST_CYCLE + 64),
    ELEMENTWISE_PANEL_BYTES = 64, // of each column of a panel
};

// How an operand's elements lie within a span.
#define ACCESS_DIRECT 0     // side by side
#define ACCESS_REPEATED 1   // all the same one: a uniform input of the expression
#define ACCESS_PACKED 2     // anyhow: they are copied to or from scratch
#define ACCESS_CYCLIC 3     // in a short cycle, which is copied to scratch once for a block
#define ACCESS_TRANSPOSED 4 // side by side down the columns: a panel of rows is turned in scratch
#define ACCESS_BITS 5       // bools, 8 to a byte and lowest first: offset and strides count bits
#define ACCESS_COUNTED 6    // nowhere: each is the int32 or int64 that would have been its offset

// How many elements a static kernel loads into each 32-bit lane.
#define SHARING_NONE 1
#define SHARING_PAIRS 2 // for bfloat16 results: see simd/interleaved.h
#define SHARING_BOOLS 4 // for logic, which treats all bytes alike

typedef struct {
    int64_t access;
    int64_t cycle; // in points, with ACCESS_CYCLIC
    int64_t panel; // its place in scratch, with ACCESS_TRANSPOSED
    Operand place;
} ElementwiseOperand;

typedef struct {
    int64_t input_count, operand_count;
    int64_t points, block_points;
    int64_t period; // no span crosses a multiple of this
    int64_t longest_span;
    int64_t reloads; // whether a repeated input changes from span to span
    Nest nest;       // of rank 1 or more
    ExpressionHandle expression;
    // The inputs, then the outputs. They come last, since a source leaves out the zeros at the end.
    ElementwiseOperand operands[ELEMENTWISE_MOST_OPERANDS];
} ElementwiseTiling;
