// Prints an expression as formulas. A step that is read more than once gets a name.
#include "ops/expression/codec.h"

#include <ctype.h>
#include <inttypes.h>

// A step's formula, or its name.
typedef struct {
    Text text;
    bool needs_brackets; // beside a sign
} Formula;

static void add_operand(Text *text, const Formula *operand) {
    text_format(text, operand->needs_brackets ? "(%s)" : "%s", operand->text.bytes);
}

static void add_constant(Text *text, const Step *step) {
    if (dtype_is_float(step->dtype))
        text_format(text, "%.*g", step->dtype == DTYPE_DOUBLE ? 15 : 7,
                    real_from_bits(step->value));
    else if (step->dtype == DTYPE_UINT64)
        text_format(text, "%" PRIu64, (uint64_t)step->value);
    else
        text_format(text, "%" PRId64, step->value);
}

static Formula formula_of(const Step *step, const Formula earlier[]) {
    const PrimitiveRow *row = primitive_find(step->primitive);
    Formula formula = {.needs_brackets = !isalpha((unsigned char)row->name[0])};
    Text *text = &formula.text;
    if (step->primitive == PRIMITIVE_INPUT) {
        text_format(text, "x%" PRId64, step->value);
    } else if (step->primitive == PRIMITIVE_CONSTANT) {
        add_constant(text, step);
    } else if (formula.needs_brackets && row->arity == 1) {
        text_add(text, row->name);
        add_operand(text, &earlier[step->operands[0]]);
    } else if (formula.needs_brackets) {
        add_operand(text, &earlier[step->operands[0]]);
        text_format(text, " %s ", row->name);
        add_operand(text, &earlier[step->operands[1]]);
    } else {
        text_add(text, step->primitive == PRIMITIVE_CAST ? dtype_name(step->dtype) : row->name);
        for (int i = 0; i < row->arity; i++)
            text_format(text, "%s%s", i ? ", " : "(", earlier[step->operands[i]].text.bytes);
        text_add(text, ")");
    }
    return formula;
}

void expression_describe(const Expression *expression, Text *text) {
    Formula formulas[EXPRESSION_MOST_STEPS] = {0};
    int uses[EXPRESSION_MOST_STEPS], named = 0;
    expression_count_uses(expression, uses);

    for (int i = 0; i < expression->step_count; i++) {
        const Step *step = &expression->steps[i];
        if (uses[i] == 0)
            continue;
        formulas[i] = formula_of(step, formulas);
        if (uses[i] > 1 && primitive_find(step->primitive)->arity > 0) {
            text_format(text, "t%d = %s; ", named, formulas[i].text.bytes);
            text_truncate(&formulas[i].text, 0);
            text_format(&formulas[i].text, "t%d", named++);
            formulas[i].needs_brackets = false;
        }
    }
    for (int i = 0; i < expression->output_count; i++)
        text_format(text, "%sy%d = %s", i ? "; " : "", i,
                    formulas[expression->outputs[i]].text.bytes);

    for (int i = 0; i < expression->step_count; i++)
        text_free(&formulas[i].text);
}
