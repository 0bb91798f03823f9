// Whatever comes before it in a file, a quoted name is found.
#include "cache/mentions.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Text file = {0}, mentions = {0};
    text_append(&file, bytes, size);
    text_add(&file, "'my_name'");
    const char *path = fuzz_file((const uint8_t *)file.bytes, file.size);
    REQUIRE(mentions_collect(&path, 1, &mentions));
    REQUIRE(mentions_have_variable(&mentions, "my_name"));
    text_free(&mentions);
    text_free(&file);
    return 0;
}
