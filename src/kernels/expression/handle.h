// An expression as a tiling holds it. lowering_add_expression makes one, and run.h runs it.
#pragma once

#include "kernels/domain.h"

enum {
    EXPRESSION_MOST_INPUTS = 16,
    EXPRESSION_MOST_OUTPUTS = 8,
    EXPRESSION_MOST_STEPS = 128,
    // A word for each step, another for each constant, and one to copy each output.
    EXPRESSION_LONGEST_PROGRAM = 2 * EXPRESSION_MOST_STEPS + EXPRESSION_MOST_OUTPUTS,
};

typedef struct {
    int64_t number; // of the function that a static kernel has for it
    int64_t input_count, output_count;
    int64_t output_domains[EXPRESSION_MOST_OUTPUTS];

    // The rest is for the interpreter: see instruction.h.
    int64_t uniforms, temporaries; // the places of each kind that it needs
    int64_t prepared, length;      // the words that expression_prepare runs, and all words
    int64_t program[EXPRESSION_LONGEST_PROGRAM];
} ExpressionHandle;
