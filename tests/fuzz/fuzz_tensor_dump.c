// Every tensor of a dump that is accepted must lie within the file.
#include "formats/tensor_dump.h"
#include "fuzz.h"

static void check_tensors(const StoredTensor *tensors, size_t count, size_t size) {
    for (size_t i = 0; i < count; i++)
        REQUIRE(tensors[i].size <= size && tensors[i].position <= size - tensors[i].size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Arena arena = {0};
    TensorDump dump;
    Error error;
    if (tensor_dump_read(fuzz_file(bytes, size), &arena, &dump, &error)) {
        check_tensors(dump.inputs, dump.input_count, size);
        check_tensors(dump.outputs, dump.output_count, size);
    }
    arena_free(&arena);
    return 0;
}
