// Cuts a convolution into items, and adds its part.
//
// Groups of one input channel and up to 4 outputs are depthwise. The rest are dense, unless
// Winograd's method is allowed and fits. In the direct methods a thread stages the pixels that it
// needs next, as floats, channels-last and padded, and repeats none for each tap. A static
// depthwise kernel skips that if x and the filter have contiguous channels, the stride is 1 or 2,
// and there is no dilation.
#pragma once

#include "kernels/convolution/tiling.h"
#include "kernels/depthwise/tiling.h"
#include "ops/convolution/convolution.h"
#include "ops/pieces.h"

bool convolution_plan_dense(Lowering *lowering, const Convolution *convolution,
                            const ConvolutionGeometry *geometry);
void convolution_plan_depthwise(Lowering *lowering, const Convolution *convolution,
                                const ConvolutionGeometry *geometry);
void convolution_plan_winograd(Lowering *lowering, const Convolution *convolution,
                               const ConvolutionGeometry *geometry);

// The rest is for those three.

// With its filter described, but no items yet.
ConvolutionTiling convolution_dense_tiling(const Convolution *convolution,
                                           const ConvolutionGeometry *geometry);
// Returns its size in bytes. It suits any tile up to the longest, since the fallback has its own.
int64_t depthwise_plan_scratch(DepthwiseTiling *tiling, int64_t longest_tile);
// Whether a copy of it for each register of a tile costs the compiler little.
bool depthwise_may_repeat(const Expression *expression);
// As piece_size, but never more than `extent`.
int64_t convolution_piece_size(int64_t extent, int64_t most, int64_t unit);
// Gives an axis items of about `most` outputs at most, and lays out their stage.
void convolution_cut(ConvolutionAxis *axis, int64_t most, int64_t unit);
// Whether threads would gain from more items, and these are large enough to be cut again.
bool convolution_starves(Lowering *lowering, const ConvolutionGeometry *geometry);
// For a micro-kernel that takes so many `steps` at a time.
void convolution_define_unroll(Lowering *lowering, int64_t steps, int64_t most);
// Defines the macros that both direct families have, and returns the number of blocks.
int64_t convolution_finish(Lowering *lowering, ConvolutionGeometry *geometry);
