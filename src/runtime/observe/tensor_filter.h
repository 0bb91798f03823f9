// Which tensors to dump: msProbe's configuration file, with TorchAir's filters.
//
//     {"task": "tensor", "level": "L2", "dump_path": "out", "step": [0, "4-6"], "rank": [],
//      "tensor": {"list": ["RmsNorm", "layer3.*"]},
//      "dump_mode": "output", "dump_token": [5], "dump_layer": ["logits"]}
#pragma once

#include "runtime/observe/launch.h"

typedef struct {
    uint64_t first, last;
} NumberRange;

typedef ARRAY(NumberRange) NumberRanges;

// An empty list lets everything through.
typedef struct {
    char *folder;
    NumberRanges steps, tokens, ranks;
    Strings operators, layers;
    bool inputs, outputs;
    bool forward; // only a framework knows of backward calls, so all of ours count as forward
} TensorFilter;

// Free the filter whether or not this succeeds.
bool tensor_filter_load(TensorFilter *filter, const char *path, Error *error);
void tensor_filter_free(TensorFilter *filter);
bool tensor_filter_has_rank(const TensorFilter *filter, uint64_t rank);
bool tensor_filter_passes(const TensorFilter *filter, const Launch *launch);
