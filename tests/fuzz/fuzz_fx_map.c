// Any bytes can stand as the fx_map.json of a GE dump.
#include "formats/tensor/fx_map.h"
#include "fuzz.h"

static void check_kernel(const FxMap *map, const FxKernel *kernel) {
    for (size_t i = 0; i < kernel->member_count; i++)
        REQUIRE(kernel->members[i] < map->nodes + map->node_count && kernel->members[i]->name);
    for (size_t i = 0; i < kernel->output_count; i++) {
        const FxOutput *output = &kernel->outputs[i];
        REQUIRE(output->index >= 0 && output->extents.count <= CALL_HIGHEST_RANK);
        REQUIRE(output->kernel.strides.count == output->extents.count);
        REQUIRE(!fx_elements_fit(&output->kernel, output->extents, 0));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    FxMap map;
    Error error = {0};
    bool ok = fx_map_parse((const char *)bytes, size, &map, &error);
    REQUIRE(ok ? map.graph != NULL : error.message[0] != '\0');
    for (uint64_t task = 0; ok && task < 4; task++) {
        const FxKernel *kernel = fx_map_find(&map, 0, task);
        if (kernel)
            check_kernel(&map, kernel);
    }
    fx_map_free(&map);
    return 0;
}
