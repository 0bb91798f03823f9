// An input is a CSV file; or, if it starts with a form feed, the three files of a JOB folder, each
// after one.
#include "formats/profile/unfuse.h"
#include "fuzz.h"

#include <string.h>

static const char *write_job(const uint8_t *bytes, size_t size) {
    static const char *const names[] = {"Framework.host.vm.graph_desc_info.0.slice_0",
                                        "Framework.host.vm.task_desc_info.0.slice_0",
                                        "hwts.log.data.45.dev.profiler_default_tag.0.slice_0"};
    Error error;
    for (size_t i = 0, start = 1; i < COUNT_OF(names); i++) {
        const uint8_t *feed =
            i + 1 < COUNT_OF(names) ? memchr(bytes + start, '\f', size - start) : NULL;
        size_t end = feed ? (size_t)(feed - bytes) : size;
        char *path = path_join(fuzz_folder(), names[i]);
        REQUIRE(file_write(path, bytes + start, end - start, &error));
        free(path);
        start = MIN(end + 1, size);
    }
    return fuzz_folder();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Profile profile;
    Error error;
    bool is_job = size > 0 && bytes[0] == '\f';
    if (profile_read(&profile, is_job ? write_job(bytes, size) : fuzz_file(bytes, size), &error)) {
        profiles_unfuse(&profile, 1);
        REQUIRE(profile.signatures.count > 0 && profile.microseconds >= 0);
    }
    profile_free(&profile);
    return 0;
}
