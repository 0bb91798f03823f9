// For a framework that knows more about a launch than its graph does: which step it belongs to,
// and which module each call came from. Profiles and tensor dumps then say so, and the framework's
// own profiler can be told of each kernel.
#ifndef STATIC_KERNEL_TRACE_H
#define STATIC_KERNEL_TRACE_H

#include "graph.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint64_t step;     // from 0; launches that share a number make one step
    const char *scope; // the module that holds all the graph's modules, or NULL

    // Both or neither. They are called around each kernel, on the launching thread, and must not
    // call this library. They have the form of PyTorch's aoti_record_function_start and _end: the
    // name is lent for the call, the next three arguments are zeros, and `end` gets the range if
    // `start` returned 0.
    int32_t (*start)(const char *name, void *, const void *, uint64_t, void **range);
    int32_t (*end)(void *range);
} SkTrace;

// Says that the calls of this name came from `module`, a path such as "layers.0.mlp". The graph
// must be prepared. Both strings are copied.
SK_API SkStatus sk_graph_set_module(SkGraph *graph, const char *name, const char *module,
                                    SkError *error);
// As sk_graph_launch, which it is if `trace` is NULL.
SK_API SkStatus sk_graph_launch_traced(SkGraph *graph, void *const buffers[], const SkTrace *trace,
                                       SkError *error);

// Dumping tensors that the framework chooses.

enum { SK_DUMP_INPUTS = 1, SK_DUMP_OUTPUTS = 2 };

// Each chosen call becomes `<folder>/<type>.<name>.<its number>.<stream>.<time>`.
typedef struct {
    const char *folder;   // made when the first file is
    const uint8_t *sides; // for each call, the SK_DUMP_ bits of what to write
    uint64_t stream;
} SkTensorDump;

// A traced launch that also writes these dumps. If only a file cannot be written, the launch goes
// on without dumping and returns SK_OK, and `error` says so.
SK_API SkStatus sk_graph_launch_dumping(SkGraph *graph, void *const buffers[], const SkTrace *trace,
                                        const SkTensorDump dumps[], size_t count, SkError *error);
// Leaves STATIC_KERNEL_DUMP_CONFIG to the caller: the runtime dumps nothing more for it.
SK_API void sk_ignore_dump_config(SkRuntime *runtime);

#ifdef __cplusplus
}
#endif

#endif
