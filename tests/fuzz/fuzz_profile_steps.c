// An input is a step_trace CSV file.
#include "formats/profile/steps.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Profile profile = {0};
    Error error;
    if (profile_add_steps(&profile, fuzz_file(bytes, size), &error))
        REQUIRE(profile.signatures.count == (profile.calls > 0));
    profile_free(&profile);
    return 0;
}
