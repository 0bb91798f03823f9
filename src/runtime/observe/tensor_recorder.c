#include "runtime/observe/tensor_recorder.h"

#include "base/clock.h"
#include "runtime/observe/claim.h"

#include <inttypes.h>

enum { LONGEST_NAME = 150, PIECE_ELEMENTS = 16 << 10 };

typedef struct {
    const Tensor *tensor;
    const char *storage;
} Operand;

typedef ARRAY(Operand) Operands;

// An optimiser that has no outputs changes its inputs, which are then its results.
static Operands list_side(const TensorFilter *filter, const Launch *launch, bool outputs) {
    const Call *call = launch->call;
    Operands operands = {0};
    size_t argument = 0;
    if (!(outputs ? filter->outputs : filter->inputs))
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

static bool append_side(TensorRecorder *recorder, const Operands *operands, Error *error) {
    for (size_t i = 0; i < operands->count; i++)
        if (!append_payload(&recorder->writer, &operands->items[i], error))
            return false;
    return true;
}

// A second that another run has taken gives way to the next, so that no two share a folder.
static bool enter_step(TensorRecorder *recorder, const Launch *launch, Error *error) {
    if (recorder->folder && recorder->folder_step == launch->step)
        return true;
    recorder->folder_step = launch->step;

    Claim claim = CLAIM_TAKEN;
    for (time_t second = (time_t)(launch->start / 1000000000); claim == CLAIM_TAKEN; second++) {
        tensor_recorder_leave_folder(recorder);
        recorder->folder =
            string_format("%s/step%" PRIu64 "/%s/%" PRIu64, recorder->filter.folder, launch->step,
                          clock_stamp(second, "").text, recorder->device);
        claim = claim_folder(recorder->folder, error);
    }
    return claim == CLAIM_MADE;
}

// The header has the whole name.
static char *dump_path(const TensorRecorder *recorder, const Launch *launch, uint64_t time) {
    char *name = string_format("%.*s", LONGEST_NAME, launch->name);
    char *file =
        tensor_dump_file_name(launch->call->type, name, launch->task, launch->stream, time);
    char *path = path_join(recorder->folder, file);
    free(file);
    free(name);
    return path;
}

bool tensor_recorder_before(TensorRecorder *recorder, const Launch *launch, Error *error) {
    if (!tensor_filter_passes(&recorder->filter, launch))
        return true;
    if (!enter_step(recorder, launch, error))
        return false;
    Operands inputs = list_side(&recorder->filter, launch, false);
    Operands outputs = list_side(&recorder->filter, launch, true);
    StoredTensor *stored_inputs = describe(&inputs), *stored_outputs = describe(&outputs);
    TensorDump dump = {.name = launch->name,
                       .time = (uint64_t)launch->start / 1000,
                       .inputs = stored_inputs,
                       .outputs = stored_outputs,
                       .input_count = inputs.count,
                       .output_count = outputs.count};
    char *path = dump_path(recorder, launch, dump.time);
    recorder->writing = tensor_dump_begin(&recorder->writer, path, &dump, error) &&
                        append_side(recorder, &inputs, error);
    free(path);
    free(stored_outputs);
    free(stored_inputs);
    free(outputs.items);
    free(inputs.items);
    return recorder->writing;
}

bool tensor_recorder_after(TensorRecorder *recorder, const Launch *launch, Error *error) {
    if (!recorder->writing)
        return true;
    Operands outputs = list_side(&recorder->filter, launch, true);
    bool ok =
        append_side(recorder, &outputs, error) && tensor_dump_finish(&recorder->writer, error);
    recorder->writing = false;
    recorder->file_count++;
    free(outputs.items);
    return ok;
}

void tensor_recorder_leave_folder(TensorRecorder *recorder) {
    free(recorder->folder);
    recorder->folder = NULL;
}

void tensor_recorder_free(TensorRecorder *recorder) {
    tensor_filter_free(&recorder->filter);
    free(recorder->folder);
}
