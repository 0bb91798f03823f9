// A legacy dump keeps its payloads inside the message, and protobuf-c would load them all.
#pragma once

#include "formats/tensor/stored.h"

enum { TENSOR_DUMP_LARGEST_HEADER = 4 << 20 };

typedef struct {
    uint64_t position, size;
} Payload;

typedef struct {
    Text header; // the message without its payloads
    ARRAY(Payload) inputs, outputs;
} LegacyDump;

// Free the result in any case.
bool legacy_dump_split(int descriptor, uint64_t file_size, LegacyDump *dump, Error *error);
void legacy_dump_free(LegacyDump *dump);
