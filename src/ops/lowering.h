// Lowering checks a call and turns it into tilings for the kernel families of kernels/.
//
// The result is a list of parts, whose blocks are numbered one after the other. Most operators have
// one part; ConcatD has one for each input, and a call with nothing to compute has none. It depends
// only on the call, the target and the choices, never on the machine that lowers it.
#pragma once

#include "call/call.h"
#include "ops/expression/expression.h"
#include "ops/target.h"

enum { LOWERING_MOST_BLOCKS = 65535 }; // the most that the index allows

typedef struct {
    const char *family; // its folder in kernels/
    const int64_t *tiling;
    size_t tiling_words;
    int64_t blocks;
} Part;

// A named number: a macro of a static kernel, or the choice for a knob.
typedef struct {
    const char *name;
    int64_t value;
} Setting;

typedef ARRAY(Setting) Settings;

// A decision that affects only speed, and so is open to tuning.
typedef struct {
    const char *name;
    int64_t value; // as taken
    Integers candidates;
} Knob;

typedef struct Lowering Lowering;
typedef struct ExpressedCall ExpressedCall; // in fusion.h

// What an operator takes as the anchor of a fusion.
enum { FUSES_PROLOGUE = 1, FUSES_EPILOGUE = 2 };

// A row of the operator table. A family's rows end with a NULL type.
typedef struct {
    const char *type;
    bool (*lower)(Lowering *lowering);
    const char *attributes; // their names in the prototype's order, separated by spaces
    int variant;            // for a `lower` that serves several types
    int fuses;              // FUSES_PROLOGUE and FUSES_EPILOGUE
} Operator;

struct Lowering {
    const Call *call; // of a Fused<T>, only T's own slots and attributes
    const Target *target;
    const Operator *operator_row;
    const Settings *choices;
    Error *error;

    const ExpressedCall *prologue, *epilogue; // NULL if there is none
    // What a fusion's lists add to the place in `args` of each input and each output of `call`.
    int input_shift, output_shift;
    ExpressedCall *expressed; // if not NULL, an element-wise operator fills this and adds no part

    ARRAY(Part) parts;
    ARRAY(const Expression *) expressions; // by the numbers in their handles
    ARRAY(Knob) knobs;
    Settings macros;
    uint32_t elements; // one bit for each dtype of the call
    int64_t scratch_size;
    double operations; // arithmetic ones, for estimates of cost; a multiply-add is 2
    bool needs_libm;
    Arena arena;
};

// Fails with ERROR_INVALID if the call contradicts itself, and with ERROR_UNSUPPORTED if it is
// beyond us. `choices` may be NULL. Free the lowering whether or not this succeeds.
bool lowering_run(Lowering *lowering, const Call *call, const Target *target,
                  const Settings *choices, Error *error);
void lowering_free(Lowering *lowering);
// At least 1: a kernel with no parts has one block, which does nothing.
uint32_t lowering_block_count(const Lowering *lowering);

// The rest is for the `lower` functions.

#define lowering_invalid(lowering, ...) error_set((lowering)->error, ERROR_INVALID, __VA_ARGS__)
#define lowering_unsupported(lowering, ...) \
    error_set((lowering)->error, ERROR_UNSUPPORTED, __VA_ARGS__)

// Copies the tiling. A part with no blocks is dropped. `family` and all names are literals.
void lowering_add_part(Lowering *lowering, const char *family, const void *tiling,
                       size_t tiling_size, int64_t blocks, int64_t scratch_size);
// Copies the expression, which has not overflowed, and returns what a tiling needs to run it
// (kernels/expression/run.h). Equal ones share their code. This defines KERNEL_DOMAINS, to which
// the family must add any other domain that it loads, stores or converts in.
ExpressionHandle lowering_add_expression(Lowering *lowering, const Expression *expression);
// Defines a macro in the static kernel. Values given for one name are ORed, to suit bit sets.
void lowering_define(Lowering *lowering, const char *name, int64_t value);
// The value of a knob: `usual`, unless tuning chose one of the candidates. Every combination of
// candidates must give a right kernel, in the fallback too.
int64_t lowering_choose_among(Lowering *lowering, const char *name, int64_t usual,
                              Integers candidates);
#define lowering_choose(lowering, name, usual, ...) \
    lowering_choose_among(                          \
        lowering, name, usual,                      \
        (Integers){(const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__}))})
// How many of `items` (each touching about `item_bytes`) go in one block: enough to be worth a
// thread's while, and few enough blocks for the index. At least 1. This is the knob "block_bytes".
int64_t lowering_items_per_block(Lowering *lowering, int64_t items, int64_t item_bytes);
