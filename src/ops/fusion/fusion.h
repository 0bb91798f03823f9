// Fusions, which are ordinary calls whose attributes hold expressions (expression/codec.h).
//
//   type              inputs                 outputs                attributes
//   FusedElementwise  a list                 a list                 steps
//   Fused<T>          a list, and then T's   a list, and then T's   prologue, epilogue, then T's
//
// T is the anchor. Its prologue takes T's first input as input 0, and gives as output 0 what T
// reads in its place. Its epilogue takes T's first result, as unrounded float, as input 0, and its
// output 0 is stored in T's first output. Their other inputs and outputs are the members of the
// lists, the prologue's first. Either may be [], for none.
//
// An expression runs over one shape, that of its outputs, to which its inputs broadcast.
#pragma once

#include "ops/expression/expression.h"
#include "ops/view.h"

#define FUSION_PREFIX "Fused"
#define FUSION_ELEMENTWISE FUSION_PREFIX "Elementwise"

// An expression, and a view for each of its inputs and outputs. All the views have one shape, and
// the dtypes of their steps. A prologue's output 0 and an epilogue's input 0 are in no tensor: they
// have that shape and their dtype, but a NULL `tensor` and the `argument` -1.
typedef struct ExpressedCall {
    Expression expression;
    View inputs[EXPRESSION_MOST_INPUTS], outputs[EXPRESSION_MOST_OUTPUTS];
} ExpressedCall;

// For graphs.

// An element-wise call, FusedElementwise too, as an expression whose outputs are rounded to their
// dtypes. The views borrow the call's tensors, and several may have one `argument`, as the halves
// of SwiGlu's input do. False for any other call, for an invalid one, and for one that needs more
// than strided views: blocked layouts, bits, counters, or neighbouring elements.
bool fusion_express(const Call *call, ExpressedCall *expressed);
// The FUSES_PROLOGUE and FUSES_EPILOGUE bits of an anchor's type; 0 if it takes neither.
int fusion_accepts(const char *type);

// The builders read only the dtype, shape, stride and offset of a view. Free `fused` with
// call_free; it borrows nothing.

// Its arguments are the inputs, then the outputs.
void fusion_build_elementwise(Call *fused, const ExpressedCall *expressed);
// `anchor` is not itself fused. The prologue or the epilogue may be NULL. The prologue's input 0
// takes the place of the anchor's first input, and the epilogue's output 0 that of its first
// output. The arguments are: the prologue's inputs from 1 on, the epilogue's, the anchor's inputs;
// then the prologue's outputs from 1 on, the epilogue's, the anchor's outputs.
void fusion_build_anchored(Call *fused, const Call *anchor, const ExpressedCall *prologue,
                           const ExpressedCall *epilogue);

// For lowering. Whatever returns false has set the lowering's error.

// The expression and the views of a FusedElementwise, which may be blocked and are not broadcast.
bool fusion_read_elementwise(Lowering *lowering, ExpressedCall *fused);
// Checks that the expression's views have its dtypes, and that its outputs have the shape of
// `leader`, to which it broadcasts the inputs.
bool fusion_fit(Lowering *lowering, View inputs[], View outputs[], const Expression *expression,
                const View *leader);

// The row of T if `type` is Fused<T> and T takes a prologue or an epilogue; otherwise NULL.
const Operator *fusion_find_anchor(const char *type);
// A Fused<T> with T's type and attributes, but still its own slots. It borrows from `fused`.
Call fusion_anchor_attributes(const Call *fused);
// Checks a Fused<T>, sets the lowering's prologue and epilogue, and makes its call T's own. That
// call's first input and output are the real tensors, whose dtypes are those of the prologue's
// input 0 and the epilogue's output 0.
bool fusion_unwrap(Lowering *lowering);
