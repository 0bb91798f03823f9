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

// For the vector at place i in the batch, step n is the variable sn_i and its second result zn_i.
static void emit_computation(const Expression *expression, int n, int i, Text *source) {
    const Step *step = &expression->steps[n];
    int64_t domain = expression_domain(expression, n);
    const PrimitiveRow *row = primitive_find(step->primitive);
    text_format(source, "#undef MATH\n#define MATH(name) %s_##name\n", domains[domain].prefix);
    text_format(source, "    Numbers s%d_%d, z%d_%d;\n", n, i, n, i);
    for (int part = 0; part < domains[domain].parts; part++) {
        text_format(source, "    STEP(%s, %d, s%d_%d, z%d_%d", domains[domain].types, part, n, i, n,
                    i);
        for (int j = 0; j < PRIMITIVE_MOST_OPERANDS; j++)
            text_format(source, ", s%d_%d", step->operands[j < row->arity ? j : 0], i);
        text_format(source, ", %s)\n", row->statement);
    }
}

static void emit_cast(const Expression *expression, int n, int i, Text *source) {
    const Step *step = &expression->steps[n];
    int64_t from = expression_domain(expression, step->operands[0]), to = domain_of(step->dtype);
    text_format(source, "    Numbers z%d_%d, s%d_%d = ", n, i, n, i);
    if (from == to && step->dtype != DTYPE_BOOL)
        text_format(source, "s%d_%d;\n", step->operands[0], i);
    else
        text_format(source, "step_convert(s%d_%d, %d, %d, %d);\n", step->operands[0], i, (int)from,
                    (int)to, (int)step->dtype);

    for (int part = 0; narrowings[step->dtype] && part < domains[to].parts; part++) {
        text_format(source, "    STEP(VBits, VInt, %d, s%d_%d, z%d_%d", part, n, i, n, i);
        for (int j = 0; j < PRIMITIVE_MOST_OPERANDS; j++)
            text_format(source, ", s%d_%d", n, i);
        text_format(source, ", %s)\n", narrowings[step->dtype]);
    }
}

static bool feeds_a_step(const Expression *expression, int n) {
    for (int i = n + 1; i < expression->step_count; i++)
        for (int j = 0; j < primitive_find(expression->steps[i].primitive)->arity; j++)
            if (expression->steps[i].operands[j] == n)
                return true;
    return false;
}

// The interpreter cannot contract two steps, and so a static kernel must not.
static void emit_barrier(const Expression *expression, int n, int i, Text *source) {
    const Step *step = &expression->steps[n];
    if (!dtype_is_float(step->dtype) || !feeds_a_step(expression, n))
        return;
    for (int part = 0; part < domains[domain_of(step->dtype)].parts; part++)
        text_format(source, "    KEEP_ROUNDED(s%d_%d.part[%d]);\n", n, i, part);
}

static void emit_step(const Expression *expression, int n, int i, Text *source) {
    const Step *step = &expression->steps[n];
    if (step->primitive == PRIMITIVE_INPUT) {
        text_format(source, "    Numbers s%d_%d = frame->inputs[%d][%d];\n", n, i, (int)step->value,
                    i);
    } else if (step->primitive == PRIMITIVE_CONSTANT) {
        text_format(source, "    Numbers s%d_%d = step_constant(0x%" PRIx64 ", %d);\n", n, i,
                    (uint64_t)step->value, (int)domain_of(step->dtype));
    } else if (step->primitive == PRIMITIVE_CAST) {
        emit_cast(expression, n, i, source);
    } else {
        if (step->primitive == PRIMITIVE_SECOND)
            text_format(source, "    Numbers s%d_%d = z%d_%d;\n", n, i, step->operands[0], i);
        else
            emit_computation(expression, n, i, source);
        emit_barrier(expression, n, i, source);
    }
}

// Constants are printed in both functions, where the compiler can fold them.
static bool is_handed_over(const Expression *expression, const bool uniform[], int n) {
    return uniform[n] && expression->steps[n].primitive != PRIMITIVE_CONSTANT;
}

static void emit_prepare(const Expression *expression, int batch, Text *source) {
    (void)batch;
    bool uniform[EXPRESSION_MOST_STEPS];
    expression_find_uniform(expression, uniform);
    for (int n = 0; n < expression->step_count; n++) {
        if (uniform[n])
            emit_step(expression, n, 0, source);
        if (is_handed_over(expression, uniform, n))
            text_format(source, "    frame->uniforms[%d] = s%d_0;\n", n, n);
    }
}

// The vectors take each step in turn. One vector's steps would wait for each other, and fill the
// processor's queue before it saw the next vector's.
static void emit_run(const Expression *expression, int batch, Text *source) {
    bool uniform[EXPRESSION_MOST_STEPS];
    expression_find_uniform(expression, uniform);
    for (int n = 0; n < expression->step_count; n++) {
        for (int i = 0; i < batch; i++) {
            if (is_handed_over(expression, uniform, n))
                text_format(source, "    Numbers s%d_%d = frame->uniforms[%d];\n", n, i, n);
            else
                emit_step(expression, n, i, source);
        }
    }
    for (int n = 0; n < expression->output_count; n++)
        for (int i = 0; i < batch; i++)
            text_format(source, "    frame->outputs[%d][%d] = s%d_%d;\n", n, i,
                        expression->outputs[n], i);
}

static int batch_of(const Lowering *lowering) {
    for (size_t i = 0; i < lowering->macros.count; i++)
        if (string_equal(lowering->macros.items[i].name, "EXPRESSION_BATCH"))
            return (int)lowering->macros.items[i].value;
    return 1;
}

// One function serves all expressions. With only one, parts that share code need not choose.
static void emit_function(const Lowering *lowering, const char *head,
                          void (*emit_body)(const Expression *, int, Text *), Text *source) {
    text_format(source, "\nKERNEL_INLINE void %s {\n", head);
    for (size_t i = 0; i < lowering->expressions.count; i++) {
        if (i + 1 < lowering->expressions.count)
            text_format(source, "  if (number == %zu)", i);
        text_add(source, "  {\n");
        emit_body(lowering->expressions.items[i], batch_of(lowering), source);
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
    emit_function(lowering, "expression_printed_run(int64_t number, ExpressionFrame *frame)",
                  emit_run, source);
}
