#include "runtime/observe/tensor_writer.h"

enum { LONGEST_NAME = 150, PIECE_ELEMENTS = 16 << 10 };

typedef struct {
    const Tensor *tensor;
    const char *storage;
} Operand;

typedef ARRAY(Operand) Operands;

// An optimiser that has no outputs changes its inputs, which are then its results.
static Operands list_side(const TensorWriter *writer, const Launch *launch, bool outputs) {
    const Call *call = launch->call;
    Operands operands = {0};
    size_t argument = 0;
    if (!(outputs ? writer->outputs : writer->inputs))
        return operands;
    for (size_t place = 0; place < call_slot_count(call); place++) {
        const Slot *slot = &call->slots[place];
        bool wanted = call->output_count == 0 || outputs == (place >= call->input_count);
        for (size_t i = 0; i < slot->count; i++, argument++)
            if (wanted && slot->tensors[i].present)
                ARRAY_PUSH(&operands, (Operand){&slot->tensors[i], launch->args[argument]});
    }
    return operands;
}

// A constant input need have no storage, and then nothing of it is saved.
static uint64_t payload_size(const Operand *operand) {
    uint64_t count = 0;
    shape_count_elements(operand->tensor->shape, &count);
    if (!operand->storage)
        return 0;
    return operand->tensor->dtype == DTYPE_INT4
               ? (count + 1) / 2
               : count * (uint64_t)dtype_size(operand->tensor->dtype);
}

static StoredTensor *describe(const Operands *operands) {
    StoredTensor *stored = memory_allocate(operands->count, sizeof *stored);
    for (size_t i = 0; i < operands->count; i++) {
        const Tensor *tensor = operands->items[i].tensor;
        stored[i] = (StoredTensor){.dtype = tensor->dtype,
                                   .format = (int32_t)tensor->format,
                                   .shape = tensor->shape,
                                   .origin_shape = tensor->origin_shape,
                                   .size = payload_size(&operands->items[i])};
    }
    return stored;
}

static uint64_t element_place(const Tensor *tensor, uint64_t index) {
    int64_t place = tensor->offset;
    if (tensor->stride.count == 0)
        return (uint64_t)place + index;
    for (size_t axis = tensor->shape.count; axis-- > 0;
         index /= (uint64_t)tensor->shape.items[axis])
        place +=
            (int64_t)(index % (uint64_t)tensor->shape.items[axis]) * tensor->stride.items[axis];
    return (uint64_t)place;
}

// Two int4 elements share a byte, the first in its low half.
static void gather_element(const Operand *operand, uint64_t index, Text *piece) {
    size_t size = (size_t)dtype_size(operand->tensor->dtype);
    uint64_t place = element_place(operand->tensor, index);
    if (operand->tensor->dtype != DTYPE_INT4) {
        text_append(piece, operand->storage + place * size, size);
        return;
    }
    if (index % 2 == 0)
        text_append(piece, "", 1);
    unsigned nibble = (unsigned char)operand->storage[place / 2] >> place % 2 * 4 & 15;
    ((unsigned char *)piece->bytes)[piece->size - 1] |= nibble << index % 2 * 4;
}

// A dump has no strides, so a view is gathered.
static bool append_payload(TensorDumpWriter *writer, const Operand *operand, Error *error) {
    const Tensor *tensor = operand->tensor;
    size_t size = (size_t)dtype_size(tensor->dtype), total = payload_size(operand);
    if (total == 0)
        return true;
    if (tensor->stride.count == 0 && tensor->dtype != DTYPE_INT4)
        return tensor_dump_append(writer, operand->storage + (size_t)tensor->offset * size, total,
                                  error);
    Text piece = {0};
    bool ok = true;
    uint64_t count = 0;
    shape_count_elements(tensor->shape, &count);
    for (uint64_t i = 0; ok && i < count; i++) {
        gather_element(operand, i, &piece);
        if ((i + 1) % PIECE_ELEMENTS == 0 || i + 1 == count) {
            ok = tensor_dump_append(writer, piece.bytes, piece.size, error);
            text_truncate(&piece, 0);
        }
    }
    text_free(&piece);
    return ok;
}

static bool append_side(TensorWriter *writer, const Operands *operands, Error *error) {
    for (size_t i = 0; i < operands->count; i++)
        if (!append_payload(&writer->file, &operands->items[i], error))
            return false;
    return true;
}

// The header has the whole name.
static char *dump_path(const char *folder, const Launch *launch, uint64_t time) {
    char *name = string_format("%.*s", LONGEST_NAME, launch->name);
    char *file =
        tensor_dump_file_name(launch->call->type, name, launch->task, launch->stream, time);
    char *path = path_join(folder, file);
    free(file);
    free(name);
    return path;
}

bool tensor_writer_begin(TensorWriter *writer, const char *folder, const Launch *launch,
                         Error *error) {
    Operands inputs = list_side(writer, launch, false);
    Operands outputs = list_side(writer, launch, true);
    StoredTensor *stored_inputs = describe(&inputs), *stored_outputs = describe(&outputs);
    TensorDump dump = {.name = launch->name,
                       .time = (uint64_t)launch->start / 1000,
                       .inputs = stored_inputs,
                       .outputs = stored_outputs,
                       .input_count = inputs.count,
                       .output_count = outputs.count};
    char *path = dump_path(folder, launch, dump.time);
    writer->begun =
        tensor_dump_begin(&writer->file, path, &dump, error) && append_side(writer, &inputs, error);

    free(path);
    free(stored_outputs);
    free(stored_inputs);
    free(outputs.items);
    free(inputs.items);
    return writer->begun;
}

bool tensor_writer_end(TensorWriter *writer, const Launch *launch, Error *error) {
    if (!writer->begun)
        return true;
    writer->begun = false;

    Operands outputs = list_side(writer, launch, true);
    bool ok = append_side(writer, &outputs, error) && tensor_dump_finish(&writer->file, error);
    free(outputs.items);
    return ok;
}
