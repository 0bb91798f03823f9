#include "backend/host/emit_expressions.h"

#include <inttypes.h>

static const struct {
    const char *prefix; // of its functions
    const char *types;  // of its lanes, and of those when compared
    int parts;          // of a Numbers
} domains[] = {
    [DOMAIN_FLOAT] = {"vector", "VFloat, VFloat", 1},
    [DOMAIN_INT32] = {"int32s", "VBits, VInt", 1},
    [DOMAIN_DOUBLE] = {"doubles", "VDouble, VDouble", 2},
    [DOMAIN_INT64] = {"int64s", "VLongBits, VLong", 2},
    [DOMAIN_UINT64] = {"uint64s", "VLongBits, VLongBits", 2},
};

#define NARROWING_ROW(name, ...) [DTYPE_##name] = #__VA_ARGS__,
static const char *const narrowings[DTYPE_LAST + 1] = {NARROWINGS(NARROWING_ROW)};

static void emit_headers(const Lowering *lowering, Text *source) {
    Strings headers = {0};
    for (size_t i = 0; i < lowering->expressions.count; i++) {
        const Expression *expression = lowering->expressions.items[i];
        for (int j = 0; j < expression->step_count; j++) {
            const char *header = primitive_find(expression->steps[j].primitive)->header;
            if (*header && !strings_contain(&headers, header))
                strings_add(&headers, header);
        }
    }
    text_add(source, "#include \"kernels/expression/words.h\"\n");
    for (size_t i = 0; i < headers.count; i++)
        text_format(source, "#include \"kernels/math/%s.h\"\n", headers.items[i]);
    strings_free(&headers);
}

// Step n is the variable sn, and its second result zn.
static void emit_computation(const Expression *expression, int n, Text *source) {
    const Step *step = &expression->steps[n];
    int64_t domain = expression_domain(expression, n);
    const PrimitiveRow *row = primitive_find(step->primitive);
    text_format(source, "#undef MATH\n#define MATH(name) %s_##name\n", domains[domain].prefix);
    text_format(source, "    Numbers s%d, z%d;\n", n, n);
    for (int part = 0; part < domains[domain].parts; part++) {
        text_format(source, "    STEP(%s, %d, s%d, z%d", domains[domain].types, part, n, n);
        for (int i = 0; i < PRIMITIVE_MOST_OPERANDS; i++)
            text_format(source, ", s%d", step->operands[i < row->arity ? i : 0]);
        text_format(source, ", %s)\n", row->statement);
    }
}

static void emit_cast(const Expression *expression, int n, Text *source) {
    const Step *step = &expression->steps[n];
    int64_t from = expression_domain(expression, step->operands[0]), to = domain_of(step->dtype);
    if (from == to && step->dtype != DTYPE_BOOL)
        text_format(source, "    Numbers s%d = s%d, z%d;\n", n, step->operands[0], n);
    else
        text_format(source, "    Numbers s%d = step_convert(s%d, %d, %d, %d), z%d;\n", n,
                    step->operands[0], (int)from, (int)to, (int)step->dtype, n);
    for (int part = 0; narrowings[step->dtype] && part < domains[to].parts; part++)
        text_format(source, "    STEP(VBits, VInt, %d, s%d, z%d, s%d, s%d, s%d, %s)\n", part, n, n,
                    n, n, n, narrowings[step->dtype]);
}

static bool feeds_a_step(const Expression *expression, int n) {
    for (int i = n + 1; i < expression->step_count; i++)
        for (int j = 0; j < primitive_find(expression->steps[i].primitive)->arity; j++)
            if (expression->steps[i].operands[j] == n)
                return true;
    return false;
}

// The interpreter cannot contract two steps, and so a static kernel must not.
static void emit_barrier(const Expression *expression, int n, Text *source) {
    const Step *step = &expression->steps[n];
    if (!dtype_is_float(step->dtype) || !feeds_a_step(expression, n))
        return;
    for (int part = 0; part < domains[domain_of(step->dtype)].parts; part++)
        text_format(source, "    KEEP_ROUNDED(s%d.part[%d]);\n", n, part);
}

// `vector` is the place in the batch.
static void emit_step(const Expression *expression, int n, const char *vector, Text *source) {
    const Step *step = &expression->steps[n];
    if (step->primitive == PRIMITIVE_INPUT) {
        text_format(source, "    Numbers s%d = frame->inputs[%d][%s];\n", n, (int)step->value,
                    vector);
    } else if (step->primitive == PRIMITIVE_CONSTANT) {
        text_format(source, "    Numbers s%d = step_constant(0x%" PRIx64 ", %d);\n", n,
                    (uint64_t)step->value, (int)domain_of(step->dtype));
    } else if (step->primitive == PRIMITIVE_CAST) {
        emit_cast(expression, n, source);
    } else {
        if (step->primitive == PRIMITIVE_SECOND)
            text_format(source, "    Numbers s%d = z%d;\n", n, step->operands[0]);
        else
            emit_computation(expression, n, source);
        emit_barrier(expression, n, source);
    }
}

// Constants are printed in both functions, where the compiler can fold them.
static bool is_handed_over(const Expression *expression, const bool uniform[], int n) {
    return uniform[n] && expression->steps[n].primitive != PRIMITIVE_CONSTANT;
}

static void emit_prepare(const Expression *expression, Text *source) {
    bool uniform[EXPRESSION_MOST_STEPS];
    expression_find_uniform(expression, uniform);
    for (int n = 0; n < expression->step_count; n++) {
        if (uniform[n])
            emit_step(expression, n, "0", source);
        if (is_handed_over(expression, uniform, n))
            text_format(source, "    frame->uniforms[%d] = s%d;\n", n, n);
    }
}

static void emit_run(const Expression *expression, Text *source) {
    bool uniform[EXPRESSION_MOST_STEPS];
    expression_find_uniform(expression, uniform);
    for (int n = 0; n < expression->step_count; n++) {
        if (is_handed_over(expression, uniform, n))
            text_format(source, "    Numbers s%d = frame->uniforms[%d];\n", n, n);
        else
            emit_step(expression, n, "i", source);
    }
    for (int n = 0; n < expression->output_count; n++)
        text_format(source, "    frame->outputs[%d][i] = s%d;\n", n, expression->outputs[n]);
}

// One function serves all expressions. With only one, parts that share code need not choose.
static void emit_function(const Lowering *lowering, const char *head,
                          void (*emit_body)(const Expression *, Text *), Text *source) {
    text_format(source, "\nKERNEL_INLINE void %s {\n", head);
    for (size_t i = 0; i < lowering->expressions.count; i++) {
        if (i + 1 < lowering->expressions.count)
            text_format(source, "  if (number == %zu)", i);
        text_add(source, "  {\n");
        emit_body(lowering->expressions.items[i], source);
        text_add(source, "    return;\n  }\n");
    }
    text_add(source, "}\n");
}

void emit_expressions(const Lowering *lowering, Text *source) {
    if (lowering->expressions.count == 0)
        return;
    emit_headers(lowering, source);
    emit_function(lowering, "expression_printed_prepare(int64_t number, ExpressionFrame *frame)",
                  emit_prepare, source);
    emit_function(lowering, "expression_printed_run(int64_t number, ExpressionFrame *frame, int i)",
                  emit_run, source);
}
