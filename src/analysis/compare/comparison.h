// Compares the tensor dumps of two runs: A under test, and B as the reference.
#pragma once

#include "analysis/compare/deviation.h"
#include "analysis/compare/pairing.h"

// One tensor; or a whole file, if that cannot be read.
typedef struct {
    FilePair files;
    const char *name; // of the operator, as the framework spells it
    bool has_slot;
    TensorSlot slot;
    const char *description_a, *description_b; // `float16[4,8]`; NULL where there is no tensor
    Deviation deviation;
} Finding;

typedef struct {
    ARRAY(Finding) findings; // in the order of execution
    size_t counts[VERDICT_COUNT];
    size_t none_count; // of those skipped, since they are None in both runs
    Strings problems;  // each names a file or folder that could not be read
    TensorTree a, b;
    Arena arena;
} Comparison;

// Fails only if there is nothing to compare, or on an interrupt. Free the result in any case.
bool comparison_run(const char *a, const char *b, const Thresholds *thresholds,
                    Comparison *comparison, Error *error);
// The earliest that failed, or NULL.
const Finding *comparison_first_divergence(const Comparison *comparison);
bool comparison_passed(const Comparison *comparison);
void comparison_free(Comparison *comparison);

// A file's place and type come from whichever run has it.
static inline const TensorFile *finding_file(const Finding *finding) {
    return finding->files.a ? finding->files.a : finding->files.b;
}
