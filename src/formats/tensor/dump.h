// Kernel data dumps: the tensors of one launch, as CANN's runtime writes them for msProbe.
//
//     8 bytes   the size of the header, little-endian
//     header    one message of tensor_dump.proto
//     payloads  inputs, outputs, buffers, workspaces; each as long as the header says
//
// A legacy dump is the message alone, with the payloads inside it. Nothing here holds a payload in
// memory, whichever the kind.
#pragma once

#include "base/file.h"
#include "formats/tensor/stored.h"

typedef struct {
    const char *name; // of the operator; only the file's name gives its type
    uint64_t time;    // microseconds since the epoch
    const StoredTensor *inputs, *outputs;
    size_t input_count, output_count;
} TensorDump;

// Reads the header, and checks it against the length of the file. `arena` owns the result, and
// stored_bytes_read() fetches the payloads.
bool tensor_dump_read(const char *path, Arena *arena, TensorDump *dump, Error *error);

// The file appears whole or not at all. A writer that has failed is released already.
typedef struct {
    Draft draft;
    uint64_t remaining;
} TensorDumpWriter;

bool tensor_dump_begin(TensorDumpWriter *writer, const char *path, const TensorDump *dump,
                       Error *error);
// The next piece, of any size, of the inputs' payloads and then the outputs'.
bool tensor_dump_append(TensorDumpWriter *writer, const void *bytes, size_t size, Error *error);
// Publishes the file, if the pieces add up to the tensors' sizes, and releases the writer.
bool tensor_dump_finish(TensorDumpWriter *writer, Error *error);

// `type.name.task.stream.time`, with what a file's name cannot hold replaced. The caller frees it.
char *tensor_dump_file_name(const char *type, const char *name, uint64_t task, uint64_t stream,
                            uint64_t time);

// These files number the types in their own way.
int32_t tensor_dump_type_number(Dtype dtype);
// DTYPE_UNDEFINED for a number that we do not know.
Dtype tensor_dump_dtype(int32_t number);
