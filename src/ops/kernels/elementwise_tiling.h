// One operation (elementwise_operations.h) applied at each point of a nest.
//
// A block is a range of the nest's flat index, and is computed in spans: runs of points over which
// every operand is contiguous, or has been made so in scratch.
#pragma once

#include "domain.h"
#include "elementwise_operations.h"

enum {
    ELEMENTWISE_MOST_INPUTS = 6,
    ELEMENTWISE_MOST_OUTPUTS = 3,
    ELEMENTWISE_MOST_OPERANDS = ELEMENTWISE_MOST_INPUTS + ELEMENTWISE_MOST_OUTPUTS,
    ELEMENTWISE_CONSTANTS = 3,
    ELEMENTWISE_PACKED_SPAN = 256,
    ELEMENTWISE_BUFFER_BYTES = 8 * ELEMENTWISE_PACKED_SPAN, // of scratch, for each operand
};

// How an operand's elements lie within a span.
enum {
    ACCESS_DIRECT,   // side by side
    ACCESS_REPEATED, // all the same one
    ACCESS_PACKED,   // anyhow: they are copied to or from scratch
};

// How many elements a static kernel loads into each 32-bit lane.
#define SHARING_NONE 1
#define SHARING_PAIRS 2 // if every operand is bfloat16: see pairs.h
#define SHARING_BOOLS 4 // for logic, which treats all bytes alike

typedef struct {
    int64_t operation, domain;
    int64_t constants[ELEMENTWISE_CONSTANTS]; // reals
    int64_t input_count, operand_count;
    int64_t points, block_points;
    int64_t period; // no span crosses a multiple of this
    int64_t longest_span;
    int64_t access[ELEMENTWISE_MOST_OPERANDS];
    Nest nest;                                   // of rank 1 or more
    Operand operands[ELEMENTWISE_MOST_OPERANDS]; // the inputs, then the outputs
} ElementwiseTiling;
