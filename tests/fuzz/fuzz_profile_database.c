// An input is an SQLite file. It needs a real path, beside which SQLite looks for a log.
#include "formats/profile/profile.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Error error;
    char *path = path_join(fuzz_folder(), "msprof_1.db");
    REQUIRE(file_write(path, bytes, size, &error));

    Profile profile;
    if (profile_read(&profile, path, &error))
        REQUIRE(profile.calls <= size && profile.microseconds >= 0);
    profile_free(&profile);
    free(path);
    return 0;
}
