// Geometry of the views of one buffer. Strides are never negative here.
#pragma once

#include "ops/view.h"

// Bytes from `first` up to `end`; both are 0 for a view with no elements.
typedef struct {
    int64_t first, end;
} ByteRange;

// A tensor of int4, whose rows are whole bytes, is seen as those bytes.
View region_of(const Tensor *tensor);
// A view with no gaps, in row-major order, from offset 0.
View region_dense(Dtype dtype, Integers shape);
ByteRange region_range(const View *view);
// The least range that holds both.
ByteRange ranges_join(ByteRange a, ByteRange b);
// Whether it holds each byte of its range exactly once, in whatever order.
bool region_is_solid(const View *view);
// Whether the strides nest, which proves that no two elements share a place.
bool region_is_nested(const View *view);

// Exact, but for a rare pair that takes too long to decide, which is taken to overlap.
bool regions_may_overlap(const View *a, const View *b);
bool region_overlaps_itself(const View *view);
// Whether both have the same elements in the same row-major order. Their shapes may differ.
bool regions_coincide(const View *a, const View *b);
// True only if every byte of `inner` is in `outer`.
bool region_contains(const View *outer, const View *inner);

// `from` and `to` have one shape, and pair their elements. `view` sees some of the elements of
// `from`, in any shape. The result has that shape, and sees their partners in `to`, whose dtype it
// takes. Fails if `view` strays outside `from`, or if no strides can express the result.
bool region_translate(const View *view, const View *from, const View *to, View *result);
// The same elements in row-major order under another shape, if strides can express that.
bool region_reshape(const View *view, Integers shape, View *result);
