// Every tensor of a dump that is accepted must lie within the file.
#include "formats/tensor/dump.h"
#include "self_comparison.h"

static void check_tensors(const StoredTensor *tensors, size_t count, size_t size) {
    for (size_t i = 0; i < count; i++)
        REQUIRE(tensors[i].size <= size && tensors[i].position <= size - tensors[i].size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Arena arena = {0};
    TensorDump dump;
    Error error;
    const char *path = fuzz_file(bytes, size);
    if (tensor_dump_read(path, &arena, &dump, &error)) {
        check_tensors(dump.inputs, dump.input_count, size);
        check_tensors(dump.outputs, dump.output_count, size);
        compare_with_itself(path);
    }
    arena_free(&arena);
    return 0;
}
