// The elements of a .npy file that is accepted must lie within it.
#include "formats/tensor/npy.h"
#include "self_comparison.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Arena arena = {0};
    StoredTensor tensor;
    Error error;
    const char *path = fuzz_file(bytes, size);
    if (npy_read(path, &arena, &tensor, &error)) {
        REQUIRE(tensor.size <= size && tensor.position <= size - tensor.size);
        compare_with_itself(path);
    }
    arena_free(&arena);
    return 0;
}
