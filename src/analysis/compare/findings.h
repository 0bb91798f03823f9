// What a comparison finds: a verdict for each tensor.
#pragma once

#include "analysis/compare/deviation.h"
#include "analysis/compare/pairing.h"
#include "formats/tensor/fx_map.h"

// One tensor; or a whole file, if that cannot be read.
typedef struct {
    FilePair files;
    const char *name; // of the operator, as the framework spells it
    bool has_slot;
    TensorSlot slot;
    const char *description_a, *description_b; // `float16[4,8]`; NULL where there is no tensor
    Deviation deviation;

    // Only for a GE tree against an FX tree.
    const FxKernel *kernel;
    const FxNode *node; // whose value the tensor is; NULL if none
} Finding;

// How much of a GE tree was set against an FX tree. All zero for any other trees.
typedef struct {
    size_t kernels, compared; // launches, and those of which an output was measured
    size_t fx_only;           // results of nodes that were not used
} Coverage;

typedef struct {
    ARRAY(Finding) findings; // in the order of execution
    size_t counts[VERDICT_COUNT];
    size_t none_count; // of those skipped, since they are None in both runs
    Coverage coverage;
    Strings problems; // each names a file or folder that could not be read
    TensorTree a, b;
    ARRAY(FxMap) maps;
    Arena arena;
} Comparison;

void findings_add(Comparison *comparison, Finding finding);
// Notes the problem too.
Deviation findings_unreadable(Comparison *comparison, const Error *error);
// Takes NULL.
const char *findings_describe(const StoredTensor *tensor, Arena *arena);

// A file's place and type come from whichever run has it, and from a kernel before its node.
static inline const TensorFile *finding_file(const Finding *finding) {
    const TensorFile *a = finding->files.a;
    return a && !(finding->kernel && a->is_array) ? a : finding->files.b;
}
