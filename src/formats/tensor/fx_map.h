// fx_map.json lies in a model's folder of a GE dump, above those of its tokens. It says which FX
// node's value each output of a kernel holds, and where in the user's program each node is from.
//
//     {"version": 1, "graph": "graph_0",
//      "nodes": [{"name": "addmm", "module": "mlp.up", "file": "net.py", "line": 7}, ...],
//      "kernels": [{"stream": 0, "task": 0, "name": "addmm+gelu", "members": [0, 1],
//                   "unchecked": ["sum.part0"], "outputs": [OUTPUT, ...]}, ...]}
//     OUTPUT: {"index": 0, "node": 1, "result": 0, "shape": [4, 8], "extents": [32],
//              "kernel": {"offset": 0, "strides": [1]}, "fx": {"offset": 0, "strides": [1]}}
//
// Nodes are given by their places in `nodes`. `extents` is a box of indices, which `kernel` and
// `fx` each turn into an element's number, in row-major order. So one form serves for reshapes,
// channels-last and parts of a concatenation. An output that is no node's value has only `index`.
#pragma once

#include "base/map.h"
#include "call/call.h"

#define FX_MAP_NAME "fx_map.json"
enum { FX_MAP_VERSION = 1, FX_MAP_LARGEST = 64 << 20, FX_MAP_MOST_VALUES = 4000000 };

typedef struct {
    const char *name;
    const char *module, *file; // NULL if not known
    int64_t line;              // 0 if not known
} FxNode;

typedef struct {
    int64_t offset;
    Integers strides; // one for each extent
} FxElements;

typedef struct {
    int64_t index;      // among the outputs of the kernel's dump
    const FxNode *node; // NULL if it has no counterpart, and then nothing else is set
    int64_t result;     // which of the node's
    Integers shape;     // of that result
    Integers extents;   // each at least 1
    FxElements kernel, fx;
} FxOutput;

typedef struct {
    const char *name;
    const FxNode **members;
    const char **unchecked; // the kernels that feed it, and whose outputs have no counterpart
    FxOutput *outputs;
    size_t member_count, unchecked_count, output_count;
} FxKernel;

typedef struct {
    const char *graph; // its name in the FX dump
    FxNode *nodes;
    size_t node_count;
    Map kernels;
    Arena arena;
} FxMap;

// Free the map whether or not these succeed.
bool fx_map_parse(const char *bytes, size_t size, FxMap *map, Error *error);
bool fx_map_load(const char *path, FxMap *map, Error *error);
// NULL if there is none.
const FxKernel *fx_map_find(const FxMap *map, uint64_t stream, uint64_t task);
// Whether the elements are all among the first `count`, and are no more than that many.
bool fx_elements_fit(const FxElements *elements, Integers extents, uint64_t count);
void fx_map_free(FxMap *map);
