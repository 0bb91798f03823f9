// Usage: fuzz_NAME FOLDER. Runs the target on each file there, and on some truncations of it.
#include "fuzz.h"

#include <string.h>

enum { INPUT_LARGEST = 1 << 24, CUTS = 64 };

// A block of just that size, so that a sanitizer sees any read past its end.
static void feed(const Text *content, size_t size) {
    uint8_t *bytes = memcpy(memory_resize(NULL, MAX(size, 1), 1), text_string(content), size);
    LLVMFuzzerTestOneInput(bytes, size);
    free(bytes);
}

int main(int argc, char **argv) {
    Strings names = {0};
    Text content = {0};
    Error error;
    REQUIRE(argc == 2 && folder_list(argv[1], &names, &error) && names.count > 0);
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_join(argv[1], names.items[i]);
        fprintf(stderr, "%s\n", path);
        REQUIRE(file_read(path, INPUT_LARGEST, &content, &error));
        for (size_t cut = 0; cut <= CUTS; cut++)
            feed(&content, content.size * cut / CUTS);
        free(path);
    }
    text_free(&content);
    strings_free(&names);
    return 0;
}
