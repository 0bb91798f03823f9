// A call's tensors as the `lower` functions see them, and the loop nests made from those.
// Whatever takes a Lowering and returns false has set the lowering's error.
#pragma once

#include "kernels/operand.h"
#include "ops/lowering.h"

typedef struct {
    const Tensor *tensor; // NULL if absent
    char label[24];       // "input 1", for messages
    int argument;         // its place in a kernel's `args`, or -1 if absent
    Dtype dtype;
    int rank;
    int64_t offset;
    int64_t shape[CALL_HIGHEST_RANK], stride[CALL_HIGHEST_RANK];
} View;

enum {
    VIEW_REQUIRED = 0,
    VIEW_OPTIONAL = 1, // it may be null, or beyond the last slot
    VIEW_BLOCKED = 2,  // any format will do; the view is of the storage shape
    VIEW_FLOATS = 4,   // it must be float, float16 or bfloat16
};

// Bounds every tensor below 2^48 elements, so that no product of its dims or strides overflows.
bool views_check(Lowering *lowering);

bool view_input(Lowering *lowering, size_t slot, int flags, View *view);
bool view_output(Lowering *lowering, size_t slot, int flags, View *view);
// For lists. Here the outputs' slots are numbered after the inputs'.
size_t view_member_count(const Lowering *lowering, size_t slot);
bool view_member(Lowering *lowering, size_t slot, size_t member, int flags, View *view);
// The values of a value-dependent integer input.
bool view_constants(Lowering *lowering, size_t slot, Integers *values);

int64_t view_element_count(const View *view);
Integers view_shape(const View *view);
// Whether the axes from `first` on are contiguous.
bool view_is_dense_from(const View *view, int first);
bool view_expect_shape(Lowering *lowering, const View *view, Integers shape);
bool view_expect_dtype(Lowering *lowering, const View *view, Dtype dtype);
// The same for the dtype that an attribute names, if it is given.
bool view_expect_stated_dtype(Lowering *lowering, const char *attribute, const View *view);
// For a product or a convolution: fails if it has an offset_w (input 3) or an offset_x.
bool view_expect_no_offsets(Lowering *lowering);
// Fails unless its elements are reals, integers or bools, of 8 to 64 bits.
bool view_expect_numbers(Lowering *lowering, const View *view);
// Turns an axis that may count from the end into one from 0.
bool view_resolve_axis(Lowering *lowering, const View *view, int64_t *axis);
// Stretches the view to `shape` by NumPy's rules, with strides of 0.
bool view_broadcast(Lowering *lowering, View *view, Integers shape);
// The axes from `first` up to `end`.
View view_axes(const View *view, int first, int end);
void view_drop_axis(View *view, int axis);

// Merges the axes that are contiguous in all of `views`, and drops those of extent 1. The views
// that are present have one shape; at least the first is present.
void views_merge_axes(View *const *views, size_t count);
Nest nest_of(const View *view);
Operand operand_of(const View *view);
