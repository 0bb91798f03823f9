// The interpreter's program: a word for each instruction, and after a constant's another for its
// value. It is never stored.
#pragma once

#include "kernels/expression/handle.h"

// Where a value is. A uniform place holds one Numbers, and the others a batch. The temporaries
// follow the last uniform place that the handle needs.
enum {
    PLACE_INPUTS = 0,
    PLACE_OUTPUTS = PLACE_INPUTS + EXPRESSION_MOST_INPUTS,
    PLACE_UNIFORMS = PLACE_OUTPUTS + EXPRESSION_MOST_OUTPUTS,
    PLACE_COUNT = PLACE_UNIFORMS + EXPRESSION_MOST_STEPS + 2, // two for unwanted second results
};

typedef union {
    int64_t word;
    struct {
        uint8_t primitive; // PRIMITIVE_INPUT copies
        uint8_t domain;    // of the operands
        uint8_t result;    // a place
        uint8_t other;     // the place of a second result, or the element of a cast
        uint8_t operands[3];
    };
} Instruction;
