// Writes the tensors of one launch to `<folder>/<type>.<name>.<task>.<stream>.<time>`.
#pragma once

#include "formats/tensor/dump.h"
#include "runtime/observe/launch.h"

typedef struct {
    bool inputs, outputs; // the sides to write, which the caller sets
    bool begun;
    TensorDumpWriter file;
} TensorWriter;

// Inputs are written before the launch, which may overwrite them, and outputs after it.
bool tensor_writer_begin(TensorWriter *writer, const char *folder, const Launch *launch,
                         Error *error);
// Does nothing unless a file is begun.
bool tensor_writer_end(TensorWriter *writer, const Launch *launch, Error *error);
