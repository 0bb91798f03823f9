// Where a kernel's tensors lie while it is timed, which is to be as in a network. Activations are
// in huge pages, and stay in the processor's caches from one launch to the next. Weights do not:
// between two uses of one, all the network's other weights pass through. So each launch takes its
// cold inputs from the next part of a ring that is as large as all those together.
#pragma once

#include "base/block.h"
#include "timing/workload.h"

// It is only read, so that any number of child processes can share it.
typedef struct {
    Block memory;
    size_t size; // of the part that is used
} Ring;

// Stays empty if the memory cannot be had, and then every input is warm.
void ring_make(Ring *ring, double weight_bytes);
void ring_free(Ring *ring);

typedef struct {
    const Workload *workload;
    const Ring *ring;
    uint64_t moving; // a bit for each argument that comes from the ring
    size_t next;     // in the ring
    void **args;
    Block warm; // the other tensors, unless they are large
} Stage;

// `cold_inputs` has a bit for each place in `args`, and `ring` may be NULL if there are none.
Stage stage_make(const WorkloadFrame *frame, const Ring *ring, uint64_t cold_inputs);
// The arguments of the next launch.
void *const *stage_next(Stage *stage);
void stage_free(Stage *stage);
