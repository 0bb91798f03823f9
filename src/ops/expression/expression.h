// An expression: what to compute at each point, as a short list of steps over the primitives of
// kernels/expression/primitives.h. It is a plain value, and `(Expression){0}` is an empty one.
//
// A step's dtype is one that holds its value exactly. Arithmetic is done in a domain (domain.h), so
// the sum of two bfloat16 inputs is a float, and only a cast rounds it further. No two steps are
// contracted into one FMA, so joining expressions changes no result.
//
// The builders return a step's number, and share equal steps. One that finds no room sets
// `overflowed` and returns 0, so a caller checks once, at the end.
#pragma once

#include "call/call.h"
#include "kernels/expression/handle.h"
#include "kernels/expression/primitives.h"

enum { PRIMITIVE_MOST_OPERANDS = 3 };

typedef struct {
    Primitive primitive;
    Dtype dtype;
    int operands[PRIMITIVE_MOST_OPERANDS]; // earlier steps; 0 beyond the primitive's arity
    int64_t value; // an input's number, an integer, or the bits of a double; otherwise 0
} Step;

typedef struct {
    Step steps[EXPRESSION_MOST_STEPS];
    int step_count;
    Dtype inputs[EXPRESSION_MOST_INPUTS];
    int input_count;
    int outputs[EXPRESSION_MOST_OUTPUTS]; // steps
    int output_count;
    // A bit for each input that the family loads once for many runs: see expression_prepare in
    // kernels/expression/run.h. A `lower` function may set it last; it is not stored.
    uint32_t uniform_inputs;
    bool overflowed;
} Expression;

// A row of the table of primitives.
typedef struct {
    const char *name;
    int arity, domains, traits;
    const char *header, *statement;
} PrimitiveRow;

// NULL if no primitive has this number.
const PrimitiveRow *primitive_find(int64_t number);
// The dtype that fills a domain: float, int32, double, int64 or uint64.
Dtype dtype_of_domain(int64_t domain);

// Adds the next input.
int expression_input(Expression *expression, Dtype dtype);
// Constants in the domain of `dtype`, which must be a floating one for a real. They are rounded or
// wrapped to the domain, not to the dtype.
int expression_real(Expression *expression, Dtype dtype, double value);
int expression_integer(Expression *expression, Dtype dtype, int64_t value);
// By the rules of Cast. A step that has the dtype already is returned as it is.
int expression_cast(Expression *expression, int step, Dtype dtype);
// The step's value in a domain: a cast, unless it is there already.
int expression_convert(Expression *expression, int step, int64_t domain);
// expression_apply(expression, PRIMITIVE_ADD, a, b). It works in the domain of the first operand,
// which must be one of the primitive's, and converts the others to it.
#define expression_apply(expression, primitive, ...) \
    expression_apply_to(expression, primitive, (const int[PRIMITIVE_MOST_OPERANDS]){__VA_ARGS__})
int expression_apply_to(Expression *expression, Primitive primitive, const int operands[]);
// Makes the step the next output, and returns it.
int expression_output(Expression *expression, int step);

Dtype expression_dtype(const Expression *expression, int step);
int64_t expression_domain(const Expression *expression, int step);
// Fills `uses` with the number of steps and outputs that read each step.
void expression_count_uses(const Expression *expression, int uses[EXPRESSION_MOST_STEPS]);
// Marks the steps that expression_prepare computes: none, unless an input is uniform.
void expression_find_uniform(const Expression *expression, bool uniform[EXPRESSION_MOST_STEPS]);

// Inlines `other`, whose input n is the step inputs[n] of `into`; that is cast if it has another
// dtype. outputs[n] becomes the step for its output n. The outputs of `into` stay as they are.
void expression_append(Expression *into, const Expression *other, const int inputs[],
                       int outputs[]);
// Drops the steps and the inputs that no output needs. kept[n] becomes the former number of input
// n. If `kept` is NULL, all inputs stay.
void expression_prune(Expression *expression, int kept[]);
// For a family that only stores this output, in a tensor of `dtype`: drops a last cast to that,
// since storing does the same. The output may then be in another domain.
void expression_leave_cast_to_store(Expression *expression, int output, Dtype dtype);
bool expression_equal(const Expression *a, const Expression *b);
