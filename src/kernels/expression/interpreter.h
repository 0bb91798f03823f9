// The fallback's way to run an expression: one instruction at a time, over a batch of vectors.
#pragma once

#include "kernels/expression/instruction.h"
#include "kernels/expression/primitives.h"
#include "kernels/expression/words.h"
#include "kernels/math/fractions.h"
#include "kernels/math/gate_gradient.h"
#include "kernels/math/gaussian.h"
#include "kernels/math/logarithm.h"
#include "kernels/math/remainder.h"
#include "kernels/math/rounding.h"
#include "kernels/math/sigmoid_coarse.h"
#include "kernels/math/trigonometry.h"

// The Numbers for temporaries. A program with many of them takes its batch in pieces.
enum { INTERPRETER_ROOM = 9 * EXPRESSION_BATCH };
_Static_assert(INTERPRETER_ROOM >= PLACE_COUNT - PLACE_UNIFORMS, "any program can take a vector");

// One instruction's view of a piece of the batch.
typedef struct {
    Numbers *result, *other;
    const Numbers *operands[3];
    int64_t strides[3]; // 0 for a uniform operand, or else 1
    int64_t vectors;
} Piece;

#define INTERPRETER_EACH(piece)                                                           \
    for (Numbers *result = (piece).result, *end = result + (piece).vectors; result < end; \
         result++, (piece).operands[0] += (piece).strides[0],                             \
                 (piece).operands[1] += (piece).strides[1],                               \
                 (piece).operands[2] += (piece).strides[2])

#define INTERPRETER_CASE(name, traits, ...)                                            \
    case PRIMITIVE_##name:                                                             \
        INTERPRETER_EACH(piece) {                                                      \
            Numbers unwanted, *other = (traits)&GIVES_TWO ? piece.other++ : &unwanted; \
            for (int half = 0; half < (int)sizeof((Domain){0}[0]) / 4; half++)         \
                STEP(Domain, DomainOrdered, half, *result, *other, *piece.operands[0], \
                     *piece.operands[1], *piece.operands[2], __VA_ARGS__)              \
        }                                                                              \
        break;
#define INTERPRETER_SKIP(...)
// Before each domain, INTERPRETER_IN_... say which of the rows it has.
#define INTERPRETER_ROW(number, name, text, arity, domains, traits, header, ...) \
    INTERPRETER_##domains(name, traits, __VA_ARGS__)
#define INTERPRETER_DEFINE(name, LanesType, OrderedType)                    \
    KERNEL_OUTLINE void name(int primitive, const Piece *given) {           \
        typedef LanesType Domain;                                           \
        typedef OrderedType DomainOrdered;                                  \
        Piece piece = *given;                                               \
        switch (primitive) { PRIMITIVES(INTERPRETER_ROW) default : break; } \
    }

#define INTERPRETER_IN_ALL INTERPRETER_CASE
#define INTERPRETER_IN_REALS INTERPRETER_CASE
#define INTERPRETER_IN_FLOAT INTERPRETER_CASE
#define INTERPRETER_IN_INTEGERS INTERPRETER_SKIP
#define INTERPRETER_IN_LONGS INTERPRETER_SKIP
#define MATH(name) vector_##name
INTERPRETER_DEFINE(interpreter_float, VFloat, VFloat)

#undef INTERPRETER_IN_FLOAT
#undef MATH
#define INTERPRETER_IN_FLOAT INTERPRETER_SKIP
#define MATH(name) doubles_##name
INTERPRETER_DEFINE(interpreter_double, VDouble, VDouble)

#undef INTERPRETER_IN_REALS
#undef INTERPRETER_IN_INTEGERS
#undef MATH
#define INTERPRETER_IN_REALS INTERPRETER_SKIP
#define INTERPRETER_IN_INTEGERS INTERPRETER_CASE
#define MATH(name) int32s_##name
INTERPRETER_DEFINE(interpreter_int32, VBits, VInt)

#undef INTERPRETER_IN_LONGS
#undef MATH
#define INTERPRETER_IN_LONGS INTERPRETER_CASE
#define MATH(name) int64s_##name
INTERPRETER_DEFINE(interpreter_int64, VLongBits, VLong)

#undef MATH
#define MATH(name) uint64s_##name
INTERPRETER_DEFINE(interpreter_uint64, VLongBits, VLongBits)
#undef MATH

#define INTERPRETER_NARROW(name, ...)                                                 \
    case ELEMENT_##name:                                                              \
        INTERPRETER_EACH(piece) {                                                     \
            __attribute__((unused)) Numbers unwanted, x = *piece.operands[0];         \
            for (int half = 0; half < 1 + (ELEMENT_##name == ELEMENT_UINT32); half++) \
                STEP(VBits, VInt, half, *result, unwanted, x, x, x, __VA_ARGS__)      \
        }                                                                             \
        return 1;

// Whether the element has a narrowing.
KERNEL_OUTLINE int interpreter_narrow(int64_t element, Piece piece) {
    switch (element) {
        NARROWINGS(INTERPRETER_NARROW)
    default: return 0;
    }
}

// `from` and `to` may be constants, to give a common pair a loop of its own.
KERNEL_INLINE void interpreter_convert(int64_t from, int64_t to, int64_t element, Piece piece) {
    INTERPRETER_EACH(piece) {
        Numbers x = step_convert(*piece.operands[0], from, to, element);
        result->part[0] = x.part[0];
        if (DOMAIN_IS_WIDE(to))
            result->part[1] = x.part[1];
    }
}

KERNEL_OUTLINE void interpreter_cast(int64_t from, int64_t element, Piece piece) {
    int64_t to = domain_of(element);
    if (from == to && interpreter_narrow(element, piece))
        return;

    if (from == DOMAIN_FLOAT && element == ELEMENT_BOOL)
        interpreter_convert(DOMAIN_FLOAT, DOMAIN_INT32, ELEMENT_BOOL, piece);
    else if (from == DOMAIN_INT32 && to == DOMAIN_FLOAT)
        interpreter_convert(DOMAIN_INT32, DOMAIN_FLOAT, ELEMENT_FLOAT, piece);
    else
        interpreter_convert(from, to, element, piece);
    piece.operands[0] = piece.result;
    piece.strides[0] = 1;
    interpreter_narrow(element, piece);
}

KERNEL_INLINE void interpreter_copy(int64_t domain, Piece piece) {
    if (DOMAIN_IS_WIDE(domain))
        interpreter_convert(DOMAIN_INT64, DOMAIN_INT64, ELEMENT_INT64, piece);
    else
        interpreter_convert(DOMAIN_INT32, DOMAIN_INT32, ELEMENT_INT32, piece);
}

KERNEL_INLINE void interpreter_execute(Instruction instruction, const Piece *piece) {
    if (instruction.primitive == PRIMITIVE_INPUT)
        interpreter_copy(instruction.domain, *piece);
    else if (instruction.primitive == PRIMITIVE_CAST)
        interpreter_cast(instruction.domain, instruction.other, *piece);
    else if (instruction.domain == DOMAIN_FLOAT)
        interpreter_float(instruction.primitive, piece);
    else if (instruction.domain == DOMAIN_DOUBLE)
        interpreter_double(instruction.primitive, piece);
    else if (instruction.domain == DOMAIN_INT32)
        interpreter_int32(instruction.primitive, piece);
    else if (instruction.domain == DOMAIN_INT64)
        interpreter_int64(instruction.primitive, piece);
    else
        interpreter_uint64(instruction.primitive, piece);
}

// Where the places are for one piece of the batch.
typedef struct {
    ExpressionFrame *frame;
    Numbers *room;
    int64_t first_temporary; // a place
    int64_t start, vectors;  // of the piece
} Places;

KERNEL_INLINE Numbers *places_at(const Places *places, int64_t place) {
    if (place < PLACE_OUTPUTS)
        return places->frame->inputs[place - PLACE_INPUTS] + places->start;
    if (place < PLACE_UNIFORMS)
        return places->frame->outputs[place - PLACE_OUTPUTS] + places->start;
    if (place < places->first_temporary)
        return places->frame->uniforms + (place - PLACE_UNIFORMS);
    return places->room + (place - places->first_temporary) * places->vectors;
}

KERNEL_INLINE void interpreter_piece(const int64_t *at, const int64_t *end, const Places *places) {
    while (at < end) {
        Instruction instruction = {*at++};
        Piece piece;
        piece.result = places_at(places, instruction.result);
        if (instruction.primitive == PRIMITIVE_CONSTANT) {
            *piece.result = step_constant(*at++, instruction.domain);
            continue;
        }

        piece.vectors = places->vectors;
        piece.other = instruction.primitive == PRIMITIVE_CAST
                          ? piece.result
                          : places_at(places, instruction.other);
        UNROLL
        for (int i = 0; i < 3; i++) {
            int64_t place = instruction.operands[i];
            piece.operands[i] = places_at(places, place);
            piece.strides[i] = place < PLACE_UNIFORMS || place >= places->first_temporary;
        }
        interpreter_execute(instruction, &piece);
    }
}

// Runs the words of the program from `first` up to `end`.
KERNEL_INLINE void interpreter_run(const ExpressionHandle *handle, int64_t first, int64_t end,
                                   ExpressionFrame *frame, int64_t vectors) {
    Numbers room[INTERPRETER_ROOM];
    int64_t longest = vectors;
    if (handle->temporaries * vectors > INTERPRETER_ROOM)
        longest = INTERPRETER_ROOM / handle->temporaries;

    Places places = {frame, room, PLACE_UNIFORMS + handle->uniforms};
    for (; places.start < vectors; places.start += longest) {
        places.vectors = lesser(longest, vectors - places.start);
        interpreter_piece(handle->program + first, handle->program + end, &places);
    }
}
