// A graph is calls in order over numbered buffers. Preparing it fuses the calls, packs constant
// weights and plans its memory; a launch then runs all of it.
//
//     SkGraph *graph = sk_graph_create(runtime);
//     int x = sk_graph_buffer(graph, SK_BUFFER_INPUT, 8192, "x");
//     int sum = sk_graph_buffer(graph, SK_BUFFER_TEMPORARY, 8192, "sum");
//     int y = sk_graph_buffer(graph, SK_BUFFER_OUTPUT, 8192, "y");
//     SkTensor t = {SK_FLOAT, SK_SHAPE(4, 512)};
//     sk_graph_add(graph, &(SkCall){"Add", SK_TENSORS(t, t), SK_TENSORS(t)}, (int[]){x, x, sum});
//     sk_graph_add(graph, &(SkCall){"Gelu", SK_TENSORS(t), SK_TENSORS(t)}, (int[]){sum, y});
//     if (sk_graph_prepare(graph, &error) == SK_OK)
//         sk_graph_launch(graph, (void *[]){x_data, y_data}, &error);
//
// A graph remembers the first fault in its description and sk_graph_prepare reports it, so nothing
// before that needs a check. One thread describes and prepares a graph; then any thread may use it,
// and its launches take turns. An SkError may be NULL, and a NULL graph is refused.
// docs/graphs.md says more.
#ifndef STATIC_KERNEL_GRAPH_H
#define STATIC_KERNEL_GRAPH_H

#include "static_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SkGraph SkGraph;

// All but a temporary are external: each launch is given their addresses.
typedef enum {
    SK_BUFFER_INPUT = 0,     // only read; may overlap other inputs
    SK_BUFFER_OUTPUT = 1,    // written before it is read; overlaps nothing
    SK_BUFFER_STATE = 2,     // read and written in place; may overlap other states
    SK_BUFFER_TEMPORARY = 3, // the graph's own, and undefined at the start of each launch
    // A state that overlaps nothing, so that an update of a copy of it can be made in place.
    SK_BUFFER_EXCLUSIVE_STATE = 4,
} SkBufferKind;

// The buffer of a tensor that is absent or has `values`.
#define SK_NO_BUFFER (-1)

// NULL if `runtime` is, or memory has run out.
SK_API SkGraph *sk_graph_create(SkRuntime *runtime);
// Must be the graph's last use. sk_close does it for the graphs that are left. Takes NULL.
SK_API void sk_graph_release(SkGraph *graph);

// Describing. Everything is copied but the data of a constant, and any name may be NULL.

// Each returns the buffer's number, which counts from 0, or SK_NO_BUFFER after a fault.
SK_API int sk_graph_buffer(SkGraph *graph, SkBufferKind kind, size_t bytes, const char *name);
// `data` must last as long as the graph, and is not read while it is described or prepared.
SK_API int sk_graph_constant(SkGraph *graph, const void *data, size_t bytes, const char *name);
// `buffers` has a number for each tensor, inputs first. A tensor is a view of its buffer, by its
// shape, stride and offset, and a buffer may be written many times and in parts.
SK_API SkStatus sk_graph_add(SkGraph *graph, const SkCall *call, const int buffers[]);
// The same for a call in the JSON of a dump.
SK_API SkStatus sk_graph_add_json(SkGraph *graph, const char *json, const char *name,
                                  const int buffers[], size_t buffer_count);
// Whether there is a kernel for a call, so that a caller can do without it before a graph fails.
// It touches no graph, and says nothing about buffers.
SK_API SkStatus sk_graph_check_call(const SkCall *call, SkError *error);

// Which passes are off: none when it is zeroed. Its bits mean something only to this library.
typedef struct {
    uint64_t off;
} SkSwitches;

// Turns off what this file in the form of CANN's fusion_switch.json does. Such files name CANN's
// own passes too, so an unknown name is only a warning on stderr.
SK_API SkStatus sk_switches_load(SkSwitches *switches, const char *path, SkError *error);
// Turns one pass off, such as "Winograd". An unknown name is refused.
SK_API SkStatus sk_switches_turn_off(SkSwitches *switches, const char *pass, SkError *error);
SK_API void sk_graph_set_switches(SkGraph *graph, SkSwitches switches);

// Ends the description. On failure the graph is fit only to be printed and released. If only an
// installed kernel cannot be loaded, this returns SK_OK, `error` says so and the fallback serves.
SK_API SkStatus sk_graph_prepare(SkGraph *graph, SkError *error);

// Running.

// `buffers` has the address of each external buffer, in the order of their numbers. Returns when
// the outputs are written, and allocates nothing once the constants are computed. SK_BAD_DATA
// names the call that met it; no later call has run.
SK_API SkStatus sk_graph_launch(SkGraph *graph, void *const buffers[], SkError *error);
// Runs the calls that depend only on constants, such as the packing of weights, unless their
// results are up to date. A launch does so too; this keeps the time out of the first one.
SK_API SkStatus sk_graph_compute_constants(SkGraph *graph, SkError *error);
// Says that a constant has changed, or moved to `data`. The next launch computes again all that
// depends on constants.
SK_API SkStatus sk_graph_update_constant(SkGraph *graph, int buffer, const void *data,
                                         SkError *error);
// Later launches use at most this many of the runtime's threads; 0 for all, as at first.
SK_API void sk_graph_set_threads(SkGraph *graph, int threads);

// Looking inside.

typedef enum {
    SK_GRAPH_DESCRIBED = 0, // as it was given
    SK_GRAPH_PREPARED = 1,  // as it runs
    SK_GRAPH_WRITES = 2,    // as JSON: where its calls write, and where passes have moved values
} SkGraphStage;

// The buffers and calls, a line each. The text belongs to the graph. NULL until sk_graph_prepare
// has reached that stage, or if memory has run out.
SK_API const char *sk_graph_text(SkGraph *graph, SkGraphStage stage);
// The calls that each launch of a prepared graph runs, from 0. A fused call's name is those of its
// members, joined with `+`. The texts belong to the graph, and are NULL if there is no such call.
SK_API size_t sk_graph_call_count(SkGraph *graph);
SK_API const char *sk_graph_call_name(SkGraph *graph, size_t call);
SK_API const char *sk_graph_call_type(SkGraph *graph, size_t call);
// How many of a prepared graph's calls have a static kernel, and how many have none. Calls that
// depend only on constants need none, so they are neither counted nor dumped.
SK_API SkCounts sk_graph_coverage(SkGraph *graph);
// Writes each distinct call that has none into `folder`, as op_compiler's input. Launches nothing.
SK_API SkStatus sk_graph_dump_misses(SkGraph *graph, const char *folder, SkError *error);
// The same for every call, as when those that have a kernel are to be tuned.
SK_API SkStatus sk_graph_dump_calls(SkGraph *graph, const char *folder, SkError *error);

#ifdef __cplusplus
}
#endif

#endif
