#include "ops/expression/codec.h"

#include "call/element.h"
#include <assert.h>
#include <inttypes.h>

// The bytes of a word, lowest first.
enum { BYTE_PRIMITIVE, BYTE_DTYPE, BYTE_OPERANDS };
enum { OUTPUT_MARK = 255 }; // in place of a primitive

static int64_t in_byte(int64_t value, int byte) {
    return value << 8 * byte;
}

static int byte_of(int64_t word, int byte) {
    return (int)(word >> 8 * byte & 0xff);
}

// The dtype of any other step follows from its operands.
static bool states_dtype(int primitive) {
    return primitive == PRIMITIVE_INPUT || primitive == PRIMITIVE_CONSTANT ||
           primitive == PRIMITIVE_CAST;
}

static int64_t word_of(const Step *step) {
    int64_t word = step->primitive;
    if (states_dtype(step->primitive))
        word |= in_byte(step->dtype, BYTE_DTYPE);
    for (int i = 0; i < PRIMITIVE_MOST_OPERANDS; i++)
        word |= in_byte(step->operands[i], BYTE_OPERANDS + i);
    return word;
}

Integers expression_encode(const Expression *expression, int64_t words[EXPRESSION_MOST_WORDS]) {
    assert(!expression->overflowed && expression->output_count > 0);
    size_t count = 0;
    words[count++] = EXPRESSION_FORMAT_VERSION;
    for (int i = 0; i < expression->step_count; i++) {
        words[count++] = word_of(&expression->steps[i]);
        if (expression->steps[i].primitive == PRIMITIVE_CONSTANT)
            words[count++] = expression->steps[i].value;
    }
    for (int i = 0; i < expression->output_count; i++)
        words[count++] = OUTPUT_MARK | in_byte(expression->outputs[i], BYTE_OPERANDS);
    return (Integers){words, count};
}

typedef struct {
    Integers words;
    size_t next; // the word to read
    Expression *expression;
    int numbers[EXPRESSION_MOST_STEPS]; // in `expression`, where equal steps are one
    int step_count;                     // as the words count them
    Error *error;
} Reader;

#define refuse(reader, ...) error_set((reader)->error, ERROR_INVALID, __VA_ARGS__)

// Reads the dtype and the operands, and checks that the word holds nothing else.
static bool read_fields(Reader *reader, int64_t word, int arity, Step *step) {
    *step = (Step){(Primitive)byte_of(word, BYTE_PRIMITIVE)};
    if (states_dtype(step->primitive)) {
        int dtype = byte_of(word, BYTE_DTYPE);
        if (!dtype_from_number(dtype, &step->dtype) || !element_is_number(step->dtype))
            return refuse(reader, "no step can have the dtype %d", dtype);
    }
    for (int i = 0; i < arity; i++)
        step->operands[i] = byte_of(word, BYTE_OPERANDS + i);
    if (word_of(step) != word)
        return refuse(reader, "%" PRId64 " has stray bits", word);

    for (int i = 0; i < arity; i++) {
        if (step->operands[i] >= reader->step_count)
            return refuse(reader, "it reads step %d, which does not come before it",
                          step->operands[i]);
        step->operands[i] = reader->numbers[step->operands[i]];
    }
    return true;
}

static bool check_operands(Reader *reader, const Step *step, const PrimitiveRow *row) {
    const Expression *expression = reader->expression;
    Dtype first = expression_dtype(expression, step->operands[0]);
    if (!(row->domains >> domain_of(first) & 1))
        return refuse(reader, "%s does not take %s", row->name, dtype_name(first));
    for (int i = 1; i < row->arity; i++) {
        Dtype dtype = expression_dtype(expression, step->operands[i]);
        if (domain_of(dtype) != domain_of(first))
            return refuse(reader, "%s takes %s and %s only after a cast", row->name,
                          dtype_name(first), dtype_name(dtype));
    }
    const PrimitiveRow *source = primitive_find(expression->steps[step->operands[0]].primitive);
    if (step->primitive == PRIMITIVE_SECOND && !(source->traits & GIVES_TWO))
        return refuse(reader, "%s has no second result", source->name);
    return true;
}

static bool read_constant(Reader *reader, Dtype dtype, int *number) {
    if (dtype != dtype_of_domain(domain_of(dtype)))
        return refuse(reader, "a constant cannot be %s; cast it", dtype_name(dtype));
    if (reader->next == reader->words.count)
        return refuse(reader, "the constant lacks its value");
    int64_t value = reader->words.items[reader->next++];
    if (dtype == DTYPE_INT32 && value != (int32_t)value)
        return refuse(reader, "%" PRId64 " does not fit int32", value);

    if (dtype_is_float(dtype))
        *number = expression_real(reader->expression, dtype, real_from_bits(value));
    else
        *number = expression_integer(reader->expression, dtype, value);
    return true;
}

static bool read_step(Reader *reader, int64_t word) {
    int primitive = byte_of(word, BYTE_PRIMITIVE);
    const PrimitiveRow *row = primitive_find(primitive);
    if (!row || (row->traits & MIXES_LANES))
        return error_set(reader->error, ERROR_UNSUPPORTED, "this release has no primitive %d",
                         primitive);
    if (reader->step_count == EXPRESSION_MOST_STEPS)
        return refuse(reader, "there are more than %d steps", EXPRESSION_MOST_STEPS);
    Step step;
    if (!read_fields(reader, word, row->arity, &step))
        return false;
    if (row->arity > 0 && !check_operands(reader, &step, row))
        return false;

    int *number = &reader->numbers[reader->step_count++];
    if (primitive == PRIMITIVE_CONSTANT)
        return read_constant(reader, step.dtype, number);
    if (primitive == PRIMITIVE_INPUT)
        *number = expression_input(reader->expression, step.dtype);
    else if (primitive == PRIMITIVE_CAST)
        *number = expression_cast(reader->expression, step.operands[0], step.dtype);
    else
        *number = expression_apply_to(reader->expression, step.primitive, step.operands);
    return !reader->expression->overflowed ||
           refuse(reader, "there are more than %d inputs", EXPRESSION_MOST_INPUTS);
}

static bool read_output(Reader *reader, int64_t word) {
    Step step;
    if (!read_fields(reader, word, 1, &step))
        return false;
    expression_output(reader->expression, step.operands[0]);
    return !reader->expression->overflowed ||
           refuse(reader, "there are more than %d outputs", EXPRESSION_MOST_OUTPUTS);
}

bool expression_decode(Integers words, Expression *expression, Error *error) {
    *expression = (Expression){0};
    if (words.count == 0)
        return error_set(error, ERROR_INVALID, "the expression is empty");
    int64_t version = words.items[0];
    if (version != EXPRESSION_FORMAT_VERSION)
        return error_set(error, version > 0 ? ERROR_UNSUPPORTED : ERROR_INVALID,
                         "the expression has the version %" PRId64 ", and this release reads %d",
                         version, EXPRESSION_FORMAT_VERSION);

    Reader reader = {.words = words, .next = 1, .expression = expression, .error = error};
    while (reader.next < words.count) {
        size_t at = reader.next++;
        bool is_output = byte_of(words.items[at], BYTE_PRIMITIVE) == OUTPUT_MARK;
        if (!(is_output ? read_output : read_step)(&reader, words.items[at]))
            return error_at(error, "word %zu of the expression", at);
    }
    return expression->output_count > 0 ||
           error_set(error, ERROR_INVALID, "the expression has no output");
}
