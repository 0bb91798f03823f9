// Any bytes can stand as a fusion_switch.json.
#include "fuzz.h"
#include "graph/optimise.h"
#include "graph/passes/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Switches switches = {0};
    Strings warnings = {0};
    Error error = {0};
    if (switches_parse((const char *)bytes, size, &switches, &warnings, &error))
        REQUIRE(switches.off >> pass_count == 0);
    else
        REQUIRE(switches.off == 0 && error.message[0] != '\0');
    REQUIRE(warnings.count < 20);
    strings_free(&warnings);
    return 0;
}
