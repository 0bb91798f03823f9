// What the files of the reduce family share.
#pragma once

#include "kernels/reduce/tiling.h"
#include "kernels/sweep/sweep.h"

#ifdef REDUCE_KIND
#define REDUCE_KIND_IS(tiling, which) (REDUCE_KIND == (which))
#define REDUCE_TERM_IS(tiling, which) (REDUCE_TERM == (which))
#define REDUCE_ENDING_IS(tiling, which) (REDUCE_ENDING == (which))
#else
#define REDUCE_KIND_IS(tiling, which) ((tiling)->kind == (which))
#define REDUCE_TERM_IS(tiling, which) ((tiling)->term == (which))
#define REDUCE_ENDING_IS(tiling, which) ((tiling)->ending == (which))
#endif
