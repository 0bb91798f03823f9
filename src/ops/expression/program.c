#include "ops/expression/program.h"

#include "kernels/expression/instruction.h"

#include <assert.h>

typedef struct {
    const Expression *expression;
    ExpressionHandle handle;
    bool uniform[EXPRESSION_MOST_STEPS];
    int uses[EXPRESSION_MOST_STEPS];   // that are still to come
    int places[EXPRESSION_MOST_STEPS]; // of the steps so far
    bool taken[PLACE_COUNT];           // whether a temporary holds a value that is still needed
} Assembler;

static void add_word(Assembler *assembler, int64_t word) {
    assert(assembler->handle.length < EXPRESSION_LONGEST_PROGRAM);
    assembler->handle.program[assembler->handle.length++] = word;
}

static void add_copy(Assembler *assembler, int step, int from, int to) {
    Instruction copy = {0};
    copy.primitive = PRIMITIVE_INPUT;
    copy.domain = (uint8_t)expression_domain(assembler->expression, step);
    copy.result = (uint8_t)to;
    copy.operands[0] = (uint8_t)from;
    add_word(assembler, copy.word);
}

// Uniform steps and constants have places of their own. One more takes unwanted second results.
static void place_uniforms(Assembler *assembler) {
    const Expression *expression = assembler->expression;
    assembler->handle.uniforms = 1;
    for (int i = 0; i < expression->step_count; i++)
        if (assembler->uniform[i] || expression->steps[i].primitive == PRIMITIVE_CONSTANT)
            assembler->places[i] = PLACE_UNIFORMS + (int)assembler->handle.uniforms++;
}

static int free_temporary(Assembler *assembler) {
    int first = PLACE_UNIFORMS + (int)assembler->handle.uniforms, place = first;
    while (assembler->taken[place])
        place++;
    assembler->handle.temporaries = MAX(assembler->handle.temporaries, place - first + 1);
    return place;
}

// A step that is an output is computed in that output's place.
static int place_result(Assembler *assembler, int step) {
    const Expression *expression = assembler->expression;
    if (assembler->uniform[step])
        return assembler->places[step];
    for (int i = 0; i < expression->output_count; i++)
        if (expression->outputs[i] == step)
            return assembler->places[step] = PLACE_OUTPUTS + i;
    assembler->places[step] = free_temporary(assembler);
    assembler->taken[assembler->places[step]] = true;
    return assembler->places[step];
}

static int place_second(Assembler *assembler, int step) {
    const Expression *expression = assembler->expression;
    for (int i = step + 1; i < expression->step_count; i++)
        if (expression->steps[i].primitive == PRIMITIVE_SECOND &&
            expression->steps[i].operands[0] == step)
            return place_result(assembler, i);
    return assembler->uniform[step] ? PLACE_UNIFORMS : free_temporary(assembler);
}

static int read_step(Assembler *assembler, int step) {
    if (--assembler->uses[step] == 0)
        assembler->taken[assembler->places[step]] = false;
    return assembler->places[step];
}

// A result may take the place of an operand, since each vector is read before it is written.
static void add_computation(Assembler *assembler, int number) {
    const Step *step = &assembler->expression->steps[number];
    const PrimitiveRow *row = primitive_find(step->primitive);
    Instruction instruction = {0};
    instruction.primitive = (uint8_t)step->primitive;
    instruction.domain = (uint8_t)expression_domain(assembler->expression, step->operands[0]);
    for (int i = 0; i < row->arity; i++)
        instruction.operands[i] = (uint8_t)read_step(assembler, step->operands[i]);

    instruction.result = (uint8_t)place_result(assembler, number);
    if (step->primitive == PRIMITIVE_CAST)
        instruction.other = (uint8_t)step->dtype;
    if (row->traits & GIVES_TWO)
        instruction.other = (uint8_t)place_second(assembler, number);
    add_word(assembler, instruction.word);
}

static void add_constant(Assembler *assembler, int number) {
    Instruction instruction = {0};
    instruction.primitive = PRIMITIVE_CONSTANT;
    instruction.domain = (uint8_t)expression_domain(assembler->expression, number);
    instruction.result = (uint8_t)assembler->places[number];
    add_word(assembler, instruction.word);
    add_word(assembler, assembler->expression->steps[number].value);
}

static void add_step(Assembler *assembler, int number) {
    const Step *step = &assembler->expression->steps[number];
    if (step->primitive == PRIMITIVE_INPUT && assembler->uniform[number])
        add_copy(assembler, number, PLACE_INPUTS + (int)step->value, assembler->places[number]);
    else if (step->primitive == PRIMITIVE_INPUT)
        assembler->places[number] = PLACE_INPUTS + (int)step->value;
    else if (step->primitive == PRIMITIVE_CONSTANT)
        add_constant(assembler, number);
    else if (step->primitive == PRIMITIVE_SECOND)
        read_step(assembler, step->operands[0]);
    else
        add_computation(assembler, number);
}

ExpressionHandle expression_assemble(const Expression *expression) {
    Assembler assembler = {.expression = expression,
                           .handle = {.input_count = expression->input_count,
                                      .output_count = expression->output_count}};
    expression_find_uniform(expression, assembler.uniform);
    expression_count_uses(expression, assembler.uses);
    place_uniforms(&assembler);

    for (int i = 0; i < expression->step_count; i++)
        if (assembler.uniform[i])
            add_step(&assembler, i);
    assembler.handle.prepared = assembler.handle.length;
    for (int i = 0; i < expression->step_count; i++)
        if (!assembler.uniform[i])
            add_step(&assembler, i);

    for (int i = 0; i < expression->output_count; i++) {
        int step = expression->outputs[i];
        assembler.handle.output_domains[i] = expression_domain(expression, step);
        if (assembler.places[step] != PLACE_OUTPUTS + i)
            add_copy(&assembler, step, assembler.places[step], PLACE_OUTPUTS + i);
    }
    return assembler.handle;
}
