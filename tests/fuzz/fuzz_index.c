// The JSON in a package: its index, a kernel's description, and its manifest.
#include "formats/index.h"
#include "fuzz.h"
#include "package/manifest.h"

static void check_round_trip(const Index *index) {
    Text text = {0};
    Index again;
    Error error;
    index_write(index, &text);
    if (index_parse(text.bytes, text.size, &again, &error))
        REQUIRE(again.entries.count == index->entries.count);
    index_free(&again);
    text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Index index;
    KernelLaunch launch;
    Manifest manifest;
    Error error;
    if (index_parse((const char *)bytes, size, &index, &error))
        check_round_trip(&index);
    kernel_launch_parse((const char *)bytes, size, &index.arena, &launch, &error);
    index_free(&index);
    manifest_parse((const char *)bytes, size, &manifest, &error);
    manifest_free(&manifest);
    return 0;
}
