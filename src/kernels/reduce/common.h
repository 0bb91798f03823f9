// What the files of the reduce family share.
#pragma once

#include "kernels/reduce/tiling.h"
#include "kernels/sweep/sweep.h"

#ifdef REDUCE_KIND
#define REDUCE_KIND_IS(tiling, which) (REDUCE_KIND == (which))
#define REDUCE_RUNS(tiling, which) (REDUCE_STAGES & (which))
#define REDUCE_FORM_HAS(tiling, which) (REDUCE_FORM & (which))
#else
#define REDUCE_KIND_IS(tiling, which) ((tiling)->kind == (which))
#define REDUCE_RUNS(tiling, which) ((tiling)->stages & (which))
#define REDUCE_FORM_HAS(tiling, which) ((tiling)->form & (which))
#define REDUCE_STAGES 0xff
#define REDUCE_FORM 0xff
#endif

#if REDUCE_STAGES
#include "kernels/sweep/run.h"
#else
#define SWEEP_BATCH 1
#endif
