// An input is an SQLite file. It needs a real path, beside which SQLite looks for a log.
#include "formats/profile/profile.h"
#include "fuzz.h"
#include "jobs/scratch.h"

static Scratch scratch;

static void remove_scratch(void) {
    scratch_close(&scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Error error;
    if (!scratch.path) {
        REQUIRE(scratch_open(&scratch, &error));
        REQUIRE(atexit(remove_scratch) == 0);
    }
    char *path = path_join(scratch.path, "msprof_1.db");
    REQUIRE(file_write(path, bytes, size, &error));

    Profile profile;
    if (profile_read(&profile, path, &error))
        REQUIRE(profile.calls <= size && profile.microseconds >= 0);
    profile_free(&profile);
    free(path);
    return 0;
}
