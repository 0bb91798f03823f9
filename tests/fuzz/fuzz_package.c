// An input that starts with `#` is a whole .run file. Any other is a tar, and gets a sound header
// and checksums, which a fuzzer could never make up.
#include "fuzz.h"
#include "package/audit.h"
#include "package/script.h"

// One stored block of deflate. libarchive does not check the trailer.
static void add_gzip(Text *payload, const uint8_t *bytes, uint16_t size) {
    static const uint8_t header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3, 1}, trailer[8] = {0};
    const uint16_t sizes[] = {size, (uint16_t)~size};
    text_append(payload, header, sizeof header);
    text_append(payload, sizes, sizeof sizes);
    text_append(payload, bytes, size);
    text_append(payload, trailer, sizeof trailer);
}

static void wrap(const uint8_t *bytes, size_t size, Text *file) {
    Text payload = {0};
    add_gzip(&payload, bytes, (uint16_t)MIN(size, UINT16_MAX));
    script_add_header(file, &(PackageHeader){"static", "net", payload.size,
                                             digest_of(payload.bytes, payload.size)});
    text_append(file, payload.bytes, payload.size);
    text_free(&payload);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Text file = {0};
    if (size > 0 && bytes[0] == '#')
        text_append(&file, bytes, size);
    else
        wrap(bytes, size, &file);
    PackageContents contents;
    AuditFaults faults = {0};
    REQUIRE(package_audit(&contents, fuzz_file(file.bytes, file.size), &faults) ||
            faults.count > 0);
    package_contents_free(&contents);
    strings_free(&faults.messages);
    text_free(&file);
    return 0;
}
