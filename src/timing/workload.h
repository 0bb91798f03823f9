// Made-up tensors on which to time a kernel. However large they are, they cost little to make, and
// only the pages that a kernel touches take memory.
#pragma once

#include "call/call.h"

typedef struct {
    Dtype dtype;
    bool is_result; // an output, or the input of a call that has none
    size_t size;    // in bytes; 0 if it is absent or empty
    int pattern;    // a file whose content is repeated to fill an input, or -1
    size_t pattern_size;
} WorkloadTensor;

typedef struct {
    ARRAY(WorkloadTensor) tensors;
} Workload;

// One copy of all the tensors, as a kernel's `args`. Outputs start as zeros.
typedef struct {
    const Workload *workload;
    void **args;
} WorkloadFrame;

// Free these whether or not they succeed.
bool workload_make(Workload *workload, const Call *call, Error *error);
void workload_free(Workload *workload);
bool frame_make(WorkloadFrame *frame, const Workload *workload, Error *error);
void frame_free(WorkloadFrame *frame);

// Forgets all that kernels have written.
void frame_reset(const WorkloadFrame *frame);
// Whether the results agree to within rounding. If `partial`, each kernel ran only some blocks, and
// only what both wrote counts.
bool frames_agree(const WorkloadFrame *a, const WorkloadFrame *b, bool partial);

double tensor_byte_count(const Tensor *tensor);
// About how many bytes a kernel reads and writes. One that `only_moves` data, as a gather or a
// slice does, reads no more of an input than it writes.
double call_byte_count(const Call *call, bool only_moves);
