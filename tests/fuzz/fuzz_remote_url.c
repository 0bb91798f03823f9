// Any text may be given as the remote cache's URL. It is only parsed: nothing connects.
#include "cache/remote/address.h"
#include "fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Text url = {0};
    Address address;
    Error error;
    text_append(&url, bytes, size);
    if (address_parse(text_string(&url), &address, &error)) {
        // So no credentials are left in it, and a name can be appended.
        REQUIRE(string_starts_with(address.base, "http"));
        REQUIRE(!strpbrk(address.base, "@?#\r\n") && !string_ends_with(address.base, "/"));
        address_free(&address);
    }
    text_free(&url);
    return 0;
}
