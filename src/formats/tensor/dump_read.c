#include "formats/tensor/dump.h"
#include "formats/tensor/dump_legacy.h"

#include <endian.h>
#include <inttypes.h>
#include <tensor_dump.pb-c.h>
#include <unistd.h>

enum { PREFIX_SIZE = 8, NANO_MAGIC = 0x5a5a5a5a };

typedef struct {
    int descriptor;
    uint64_t size;
    uint64_t next; // where the next payload starts
    Arena *arena;  // the caller's
    Arena scratch; // for the unpacked header
    size_t scratch_size;
} Reader;

// Two bytes on the wire can unpack to a hundred, so the header's own limit is not enough.
static void *allocate(void *context, size_t size) {
    Reader *reader = context;
    reader->scratch_size += size;
    return reader->scratch_size > 4 * (size_t)TENSOR_DUMP_LARGEST_HEADER
               ? NULL
               : arena_allocate(&reader->scratch, size, 1);
}

static void release(void *context, void *block) {
    (void)context, (void)block;
}

static const Wire__Header *unpack(Reader *reader, const void *bytes, size_t size, Error *error) {
    ProtobufCAllocator allocator = {allocate, release, reader};
    const Wire__Header *header = wire__header__unpack(&allocator, size, bytes);
    if (!header)
        error_set(error, ERROR_INVALID, "the header is damaged");
    return header;
}

static Integers copy_shape(Arena *arena, const Wire__Shape *shape) {
    if (!shape || shape->n_dims == 0)
        return (Integers){0};
    return (Integers){arena_copy(arena, shape->dims, shape->n_dims * sizeof *shape->dims),
                      shape->n_dims};
}

// Inputs and outputs have the same fields under different numbers, and so different types.
#define TENSOR_OF(message, arena)                                                              \
    (StoredTensor) {                                                                           \
        .dtype = tensor_dump_dtype((message)->data_type), .type_number = (message)->data_type, \
        .format = (message)->format, .sub_format = (message)->sub_format,                      \
        .shape = copy_shape(arena, (message)->shape),                                          \
        .origin_shape = copy_shape(arena, (message)->original_shape), .size = (message)->size  \
    }

// Returns the inputs, which the outputs follow.
static StoredTensor *describe(const Wire__Header *header, Arena *arena, TensorDump *dump) {
    size_t inputs = header->n_inputs, outputs = header->n_outputs;
    StoredTensor *tensors = arena_allocate(arena, inputs + outputs, sizeof *tensors);
    for (size_t i = 0; i < inputs; i++)
        tensors[i] = TENSOR_OF(header->inputs[i], arena);
    for (size_t i = 0; i < outputs; i++)
        tensors[inputs + i] = TENSOR_OF(header->outputs[i], arena);
    *dump = (TensorDump){.name = arena_string(arena, header->name),
                         .time = header->time,
                         .inputs = tensors,
                         .outputs = tensors + inputs,
                         .input_count = inputs,
                         .output_count = outputs};
    return tensors;
}

static bool take_payload(Reader *reader, uint64_t size, Error *error) {
    if (size > reader->size - reader->next)
        return error_set(error, ERROR_INVALID,
                         "truncated: a payload of %" PRIu64 " bytes starts at byte %" PRIu64
                         " of %" PRIu64,
                         size, reader->next, reader->size);
    reader->next += size;
    return true;
}

static bool skip_memories(Reader *reader, Wire__Memory **memories, size_t count, Error *error) {
    for (size_t i = 0; i < count; i++)
        if (!take_payload(reader, memories[i]->size, error))
            return false;
    return true;
}

// Bytes after the last payload are allowed: exception dumps have them.
static bool read_current(Reader *reader, uint64_t size, TensorDump *dump, Error *error) {
    if (size == 0 || size > TENSOR_DUMP_LARGEST_HEADER)
        return error_set(error, ERROR_INVALID,
                         "a header of %" PRIu64 " bytes is empty or above the limit of %d MiB",
                         size, TENSOR_DUMP_LARGEST_HEADER >> 20);
    void *bytes = arena_allocate(&reader->scratch, size, 1);
    if (!stored_bytes_read(reader->descriptor, PREFIX_SIZE, bytes, size, error))
        return false;
    const Wire__Header *header = unpack(reader, bytes, size, error);
    if (!header)
        return false;
    StoredTensor *tensors = describe(header, reader->arena, dump);
    reader->next = MIN(PREFIX_SIZE + size, reader->size);
    for (size_t i = 0; i < dump->input_count + dump->output_count; i++) {
        tensors[i].position = reader->next;
        if (!take_payload(reader, tensors[i].size, error))
            return false;
    }
    return skip_memories(reader, header->buffers, header->n_buffers, error) &&
           skip_memories(reader, header->workspaces, header->n_workspaces, error);
}

static bool place_payloads(StoredTensor *tensors, const Payload *payloads, size_t count,
                           Error *error) {
    for (size_t i = 0; i < count; i++) {
        if (tensors[i].size > payloads[i].size)
            return error_set(error, ERROR_INVALID,
                             "a tensor of %" PRIu64 " bytes has only %" PRIu64 " bytes of data",
                             tensors[i].size, payloads[i].size);
        tensors[i].position = payloads[i].position;
        tensors[i].size = payloads[i].size;
    }
    return true;
}

static bool read_legacy(Reader *reader, TensorDump *dump, Error *error) {
    LegacyDump legacy = {0};
    const Wire__Header *header = NULL;
    if (legacy_dump_split(reader->descriptor, reader->size, &legacy, error))
        header = unpack(reader, legacy.header.bytes, legacy.header.size, error);
    StoredTensor *tensors = header ? describe(header, reader->arena, dump) : NULL;
    bool ok = tensors && place_payloads(tensors, legacy.inputs.items, dump->input_count, error) &&
              place_payloads(tensors + dump->input_count, legacy.outputs.items, dump->output_count,
                             error);
    legacy_dump_free(&legacy);
    return ok;
}

static bool read_header(Reader *reader, TensorDump *dump, Error *error) {
    uint64_t prefix;
    if (!stored_bytes_read(reader->descriptor, 0, &prefix, PREFIX_SIZE, error))
        return false;
    prefix = le64toh(prefix);
    if ((uint32_t)prefix == NANO_MAGIC)
        return error_set(error, ERROR_UNSUPPORTED, "a \"nano\" dump, whose layout is not public");
    // No header has 4 GiB, and no message has four zeros so near its start.
    return prefix <= UINT32_MAX ? read_current(reader, prefix, dump, error)
                                : read_legacy(reader, dump, error);
}

static bool check_tensors(const char *role, const StoredTensor *tensors, size_t count,
                          Error *error) {
    for (size_t i = 0; i < count; i++)
        if (!stored_tensor_check(&tensors[i], error))
            return error_at(error, "%s %zu", role, i);
    return true;
}

bool tensor_dump_read(const char *path, Arena *arena, TensorDump *dump, Error *error) {
    size_t size;
    int descriptor = file_open_regular(path, &size, error);
    if (descriptor < 0)
        return false;
    Reader reader = {descriptor, size, .arena = arena};
    bool ok = read_header(&reader, dump, error) &&
              check_tensors("input", dump->inputs, dump->input_count, error) &&
              check_tensors("output", dump->outputs, dump->output_count, error);
    arena_free(&reader.scratch);
    close(descriptor);
    return ok || error_at(error, "%s", path);
}
