#include "ops/expression/expression.h"

#include "call/element.h"

#include <assert.h>
#include <string.h>

#define PRIMITIVE_ROW(number, name, text, arity, domains, traits, header, ...) \
    [number] = {text, arity, domains, traits, header, #__VA_ARGS__},

static const PrimitiveRow rows[] = {[PRIMITIVE_INPUT] = {"input", 0, IN_ALL, 0, "", ""},
                                    [PRIMITIVE_CONSTANT] = {"constant", 0, IN_ALL, 0, "", ""},
                                    [PRIMITIVE_CAST] = {"cast", 1, IN_ALL, 0, "", ""},
                                    [PRIMITIVE_SECOND] = {"second", 1, IN_ALL, 0, "", ""},
                                    PRIMITIVES(PRIMITIVE_ROW)};

_Static_assert(COUNT_OF(rows) <= UINT8_MAX, "a byte holds a primitive, and 255 marks an output");

const PrimitiveRow *primitive_find(int64_t number) {
    if (number < 0 || number >= (int64_t)COUNT_OF(rows) || !rows[number].name)
        return NULL;
    return &rows[number];
}

Dtype dtype_of_domain(int64_t domain) {
    static const Dtype dtypes[] = {[DOMAIN_FLOAT] = DTYPE_FLOAT,
                                   [DOMAIN_INT32] = DTYPE_INT32,
                                   [DOMAIN_DOUBLE] = DTYPE_DOUBLE,
                                   [DOMAIN_INT64] = DTYPE_INT64,
                                   [DOMAIN_UINT64] = DTYPE_UINT64};
    return dtypes[domain];
}

Dtype expression_dtype(const Expression *expression, int step) {
    assert(step >= 0 && step < expression->step_count);
    return expression->steps[step].dtype;
}

int64_t expression_domain(const Expression *expression, int step) {
    return domain_of(expression_dtype(expression, step));
}

static bool steps_equal(const Step *a, const Step *b) {
    return a->primitive == b->primitive && a->dtype == b->dtype && a->value == b->value &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

static int overflow(Expression *expression) {
    expression->overflowed = true;
    return 0;
}

static int add_step(Expression *expression, Step step) {
    assert(element_is_number(step.dtype));
    for (int i = 0; i < expression->step_count; i++)
        if (steps_equal(&expression->steps[i], &step))
            return i;
    if (expression->step_count == EXPRESSION_MOST_STEPS)
        return overflow(expression);
    expression->steps[expression->step_count] = step;
    return expression->step_count++;
}

int expression_input(Expression *expression, Dtype dtype) {
    if (expression->input_count == EXPRESSION_MOST_INPUTS ||
        expression->step_count == EXPRESSION_MOST_STEPS)
        return overflow(expression);
    expression->inputs[expression->input_count] = dtype;
    return add_step(expression, (Step){PRIMITIVE_INPUT, dtype, .value = expression->input_count++});
}

static int add_constant(Expression *expression, int64_t domain, int64_t bits) {
    return add_step(expression, (Step){PRIMITIVE_CONSTANT, dtype_of_domain(domain), .value = bits});
}

int expression_real(Expression *expression, Dtype dtype, double value) {
    if (expression->overflowed)
        return 0;
    assert(dtype_is_float(dtype));
    if (dtype != DTYPE_DOUBLE)
        value = (float)value;
    return add_constant(expression, domain_of(dtype), real_to_bits(value));
}

int expression_integer(Expression *expression, Dtype dtype, int64_t value) {
    if (dtype == DTYPE_DOUBLE)
        return expression_real(expression, dtype, (double)value);
    if (dtype_is_float(dtype))
        return expression_real(expression, dtype, (float)value);
    int64_t domain = domain_of(dtype);
    return add_constant(expression, domain, domain == DOMAIN_INT32 ? (int32_t)value : value);
}

int expression_cast(Expression *expression, int step, Dtype dtype) {
    if (expression_dtype(expression, step) == dtype)
        return step;
    return add_step(expression, (Step){PRIMITIVE_CAST, dtype, {step}});
}

int expression_convert(Expression *expression, int step, int64_t domain) {
    if (expression_domain(expression, step) == domain)
        return step;
    return expression_cast(expression, step, dtype_of_domain(domain));
}

int expression_apply_to(Expression *expression, Primitive primitive, const int operands[]) {
    // Step 0 may be standing in for an operand of another domain.
    if (expression->overflowed)
        return 0;
    const PrimitiveRow *row = primitive_find(primitive);
    int64_t domain = expression_domain(expression, operands[0]);
    assert(row && primitive > PRIMITIVE_CAST && (row->domains >> domain & 1));
    assert(primitive != PRIMITIVE_SECOND ||
           (rows[expression->steps[operands[0]].primitive].traits & GIVES_TWO));

    Step step = {primitive, dtype_of_domain(domain)};
    for (int i = 0; i < row->arity; i++)
        step.operands[i] = expression_convert(expression, operands[i], domain);
    Dtype first = expression_dtype(expression, step.operands[0]);
    bool alike = row->arity == 1 || expression_dtype(expression, step.operands[1]) == first;
    int keeping = dtype_is_float(first) ? KEEPS_DTYPE | KEEPS_REAL : KEEPS_DTYPE;
    if ((row->traits & keeping) && alike)
        step.dtype = first;
    return add_step(expression, step);
}

int expression_output(Expression *expression, int step) {
    assert(step >= 0 && step < expression->step_count);
    if (expression->output_count == EXPRESSION_MOST_OUTPUTS)
        return overflow(expression);
    expression->outputs[expression->output_count++] = step;
    return step;
}

void expression_count_uses(const Expression *expression, int uses[EXPRESSION_MOST_STEPS]) {
    memset(uses, 0, EXPRESSION_MOST_STEPS * sizeof *uses);
    for (int i = 0; i < expression->output_count; i++)
        uses[expression->outputs[i]]++;
    // Backwards, so that a step which nothing needs does not count as a reader.
    for (int i = expression->step_count - 1; i >= 0; i--) {
        const Step *step = &expression->steps[i];
        for (int j = 0; uses[i] > 0 && j < rows[step->primitive].arity; j++)
            uses[step->operands[j]]++;
    }
}

void expression_find_uniform(const Expression *expression, bool uniform[EXPRESSION_MOST_STEPS]) {
    for (int i = 0; i < expression->step_count; i++) {
        const Step *step = &expression->steps[i];
        uniform[i] = expression->uniform_inputs != 0;
        if (step->primitive == PRIMITIVE_INPUT)
            uniform[i] = expression->uniform_inputs >> step->value & 1;
        for (int j = 0; j < rows[step->primitive].arity; j++)
            uniform[i] &= uniform[step->operands[j]];
    }
}

// The step with its operands under their new numbers.
static Step renumber(Step step, const int numbers[]) {
    for (int i = 0; i < rows[step.primitive].arity; i++)
        step.operands[i] = numbers[step.operands[i]];
    return step;
}

void expression_append(Expression *into, const Expression *other, const int inputs[],
                       int outputs[]) {
    int numbers[EXPRESSION_MOST_STEPS] = {0};
    into->overflowed |= other->overflowed;
    for (int i = 0; i < other->step_count; i++) {
        Step step = renumber(other->steps[i], numbers);
        if (step.primitive == PRIMITIVE_INPUT)
            numbers[i] = expression_cast(into, inputs[step.value], step.dtype);
        else
            numbers[i] = add_step(into, step);
    }
    for (int i = 0; i < other->output_count; i++)
        outputs[i] = numbers[other->outputs[i]];
}

void expression_prune(Expression *expression, int kept[]) {
    int uses[EXPRESSION_MOST_STEPS], numbers[EXPRESSION_MOST_STEPS] = {0};
    expression_count_uses(expression, uses);

    Expression pruned = {.overflowed = expression->overflowed};
    for (int i = 0; i < expression->step_count; i++) {
        Step step = expression->steps[i];
        if (step.primitive == PRIMITIVE_INPUT && (uses[i] > 0 || !kept)) {
            if (kept)
                kept[pruned.input_count] = (int)step.value;
            pruned.uniform_inputs |= (expression->uniform_inputs >> step.value & 1)
                                     << pruned.input_count;
            numbers[i] = expression_input(&pruned, step.dtype);
        } else if (uses[i] > 0) {
            numbers[i] = add_step(&pruned, renumber(step, numbers));
        }
    }
    for (int i = 0; i < expression->output_count; i++)
        expression_output(&pruned, numbers[expression->outputs[i]]);
    *expression = pruned;
}

void expression_leave_cast_to_store(Expression *expression, int output, Dtype dtype) {
    const Step *last = &expression->steps[expression->outputs[output]];
    if (last->primitive == PRIMITIVE_CAST && last->dtype == dtype)
        expression->outputs[output] = last->operands[0];
}

bool expression_equal(const Expression *a, const Expression *b) {
    if (a->step_count != b->step_count || a->output_count != b->output_count ||
        a->uniform_inputs != b->uniform_inputs)
        return false;
    for (int i = 0; i < a->step_count; i++)
        if (!steps_equal(&a->steps[i], &b->steps[i]))
            return false;
    return memcmp(a->outputs, b->outputs, (size_t)a->output_count * sizeof *a->outputs) == 0;
}
