// A parcel that opens lies within its bytes. As a value, any bytes must survive the round trip,
// and not a change of byte, shelf or key.
#include "backend/kernel_cache.h"
#include "cache/parcel.h"
#include "fuzz.h"

#include <string.h>

static const Digest key = {{1}}, other_key = {{2}};

static void check_round_trip(const Text *value) {
    Text sealed = {0};
    Parcel parcel;
    REQUIRE(parcel_seal(SHELF_KERNELS, &key, value, NULL, &sealed));
    REQUIRE(parcel_open(SHELF_KERNELS, &key, sealed.bytes, sealed.size, &parcel));
    REQUIRE(parcel.size == value->size && memcmp(parcel.value, value->bytes, value->size) == 0);

    REQUIRE(!parcel_open(SHELF_TUNING, &key, sealed.bytes, sealed.size, &parcel));
    REQUIRE(!parcel_open(SHELF_KERNELS, &other_key, sealed.bytes, sealed.size, &parcel));
    for (size_t i = 0; i < sealed.size; i += 1 + i / 128 * i) {
        REQUIRE(!parcel_open(SHELF_KERNELS, &key, sealed.bytes, i, &parcel));
        sealed.bytes[i] ^= 1;
        REQUIRE(!parcel_open(SHELF_KERNELS, &key, sealed.bytes, sealed.size, &parcel));
        sealed.bytes[i] ^= 1;
    }
    text_free(&sealed);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Parcel parcel;
    if (parcel_open(SHELF_KERNELS, &key, (const char *)bytes, size, &parcel))
        REQUIRE(parcel.size < size && parcel.value + parcel.size == (const char *)bytes + size);

    Text value = {0};
    text_append(&value, bytes, size);
    check_round_trip(&value);

    KernelFiles files = {0};
    if (kernel_cache_unpack(&value, &files))
        REQUIRE(files.description.size + 1 + files.object.size == size);
    kernel_files_free(&files);
    text_free(&value);
    return 0;
}
