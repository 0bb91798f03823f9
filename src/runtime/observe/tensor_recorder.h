// Writes the tensors of chosen launches as msProbe's kernel-level dumps:
// `<dump_path>/step<N>/<YYYYMMDDhhmmss>/<device>/<type>.<name>.<task>.<stream>.<time>`.
#pragma once

#include "runtime/observe/tensor_filter.h"
#include "runtime/observe/tensor_writer.h"

typedef struct {
    TensorFilter filter;
    uint64_t device;
    char *folder; // of the step that was last dumped
    uint64_t folder_step;
    size_t file_count;
    TensorWriter writer;
} TensorRecorder;

// Inputs are written before the launch, which may overwrite them, and outputs after it.
bool tensor_recorder_before(TensorRecorder *recorder, const Launch *launch, Error *error);
bool tensor_recorder_after(TensorRecorder *recorder, const Launch *launch, Error *error);
// The next launch gets a new folder.
void tensor_recorder_leave_folder(TensorRecorder *recorder);
void tensor_recorder_free(TensorRecorder *recorder);
