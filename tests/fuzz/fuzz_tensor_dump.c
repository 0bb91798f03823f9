// Every tensor of a dump that is accepted must lie within the file, and export as a sound array.
#include "analysis/compare/array.h"
#include "formats/tensor/dump.h"
#include "formats/tensor/npy.h"
#include "self_comparison.h"

static void check_tensors(const StoredTensor *tensors, size_t count, size_t size) {
    for (size_t i = 0; i < count; i++)
        REQUIRE(tensors[i].size <= size && tensors[i].position <= size - tensors[i].size);
}

static void check_export(TensorSource source, Arena *arena) {
    Error error;
    char *path = path_join(fuzz_folder(), "tensor.npy");
    const char *note;
    StoredTensor array;
    if (!stored_tensor_lacks_data(source.tensor) && array_write(source, path, &note, &error))
        REQUIRE(npy_read(path, arena, &array, &error));
    free(path);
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
        if (dump.output_count > 0)
            check_export((TensorSource){path, dump.outputs}, &arena);
    }
    arena_free(&arena);
    return 0;
}
