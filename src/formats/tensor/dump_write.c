#include "formats/tensor/dump.h"

#include <endian.h>
#include <tensor_dump.pb-c.h>

static Wire__Shape *shape_message(Arena *arena, Integers shape) {
    Wire__Shape *message = arena_allocate(arena, 1, sizeof *message);
    wire__shape__init(message);
    message->dims = (int64_t *)shape.items;
    message->n_dims = shape.count;
    return message;
}

// Inputs and outputs have the same fields under different numbers, and so different types.
#define DESCRIBE(message, tensor, arena)                                     \
    ((message)->data_type = tensor_dump_type_number((tensor)->dtype),        \
     (message)->format = (tensor)->format, (message)->size = (tensor)->size, \
     (message)->shape = shape_message(arena, (tensor)->shape),               \
     (message)->original_shape = shape_message(arena, (tensor)->origin_shape))

static Wire__Input **input_messages(Arena *arena, const TensorDump *dump) {
    Wire__Input **messages = arena_allocate(arena, dump->input_count, sizeof *messages);
    for (size_t i = 0; i < dump->input_count; i++) {
        wire__input__init(messages[i] = arena_allocate(arena, 1, sizeof **messages));
        DESCRIBE(messages[i], &dump->inputs[i], arena);
    }
    return messages;
}

static Wire__Output **output_messages(Arena *arena, const TensorDump *dump) {
    Wire__Output **messages = arena_allocate(arena, dump->output_count, sizeof *messages);
    for (size_t i = 0; i < dump->output_count; i++) {
        wire__output__init(messages[i] = arena_allocate(arena, 1, sizeof **messages));
        DESCRIBE(messages[i], &dump->outputs[i], arena);
    }
    return messages;
}

static bool write_bytes(TensorDumpWriter *writer, const void *bytes, size_t size, Error *error) {
    if (file_write_all(writer->draft.descriptor, bytes, size))
        return true;
    error_system(error, "cannot write %s", writer->draft.path);
    draft_discard(&writer->draft);
    return false;
}

static bool write_header(TensorDumpWriter *writer, const TensorDump *dump, Error *error) {
    Arena arena = {0};
    Wire__Header header = WIRE__HEADER__INIT;
    header.version = "2.0";
    header.name = (char *)dump->name;
    header.time = dump->time;
    header.inputs = input_messages(&arena, dump);
    header.n_inputs = dump->input_count;
    header.outputs = output_messages(&arena, dump);
    header.n_outputs = dump->output_count;

    size_t size = wire__header__get_packed_size(&header);
    uint64_t *start = arena_allocate(&arena, sizeof *start + size, 1);
    *start = htole64(size);
    wire__header__pack(&header, (uint8_t *)(start + 1));
    bool ok = write_bytes(writer, start, sizeof *start + size, error);
    arena_free(&arena);
    return ok;
}

bool tensor_dump_begin(TensorDumpWriter *writer, const char *path, const TensorDump *dump,
                       Error *error) {
    writer->remaining = 0;
    for (size_t i = 0; i < dump->input_count; i++)
        writer->remaining += dump->inputs[i].size;
    for (size_t i = 0; i < dump->output_count; i++)
        writer->remaining += dump->outputs[i].size;
    return draft_open(&writer->draft, path, 0666, error) && write_header(writer, dump, error);
}

static bool refuse_payloads(TensorDumpWriter *writer, Error *error) {
    error_set(error, ERROR_INVALID, "%s: the payloads do not add up to the sizes in the header",
              writer->draft.path);
    draft_discard(&writer->draft);
    return false;
}

bool tensor_dump_append(TensorDumpWriter *writer, const void *bytes, size_t size, Error *error) {
    if (size > writer->remaining)
        return refuse_payloads(writer, error);
    writer->remaining -= size;
    return write_bytes(writer, bytes, size, error);
}

bool tensor_dump_finish(TensorDumpWriter *writer, Error *error) {
    return writer->remaining ? refuse_payloads(writer, error)
                             : draft_publish(&writer->draft, error);
}
