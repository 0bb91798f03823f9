#include "cache/parcel.h"

#include <assert.h>
#include <string.h>

#define MAGIC \
    { 'o', 'p', 'p', 'a', 'r', 'c', 'l', '1' }

typedef struct {
    char magic[8];
    Digest checksum;
    unsigned char signature[SIGNATURE_SIZE];
} ParcelHeader;

static_assert(sizeof(ParcelHeader) == 104 && sizeof(ParcelStatement) == 40, "there is no padding");

static ParcelStatement statement_of(Shelf shelf, const Digest *key, const char *value,
                                    size_t size) {
    Hasher hasher = hasher_start();
    hasher_add_string(&hasher, shelf_names[shelf]);
    hasher_add(&hasher, key, sizeof *key);
    hasher_add(&hasher, value, size);
    return (ParcelStatement){MAGIC, hasher_finish(&hasher)};
}

static ParcelHeader header_of(const ParcelStatement *statement, const unsigned char *signature) {
    Hasher hasher = hasher_start();
    hasher_add(&hasher, statement, sizeof *statement);
    hasher_add(&hasher, signature, SIGNATURE_SIZE);

    ParcelHeader header = {MAGIC, hasher_finish(&hasher)};
    memcpy(header.signature, signature, SIGNATURE_SIZE);
    return header;
}

bool parcel_seal(Shelf shelf, const Digest *key, const Text *value, SignatureKey *signer,
                 Text *bytes) {
    ParcelStatement statement = statement_of(shelf, key, text_string(value), value->size);
    unsigned char signature[SIGNATURE_SIZE] = {0};
    if (signer && !signature_sign(signer, &statement, sizeof statement, signature))
        return false;

    ParcelHeader header = header_of(&statement, signature);
    text_truncate(bytes, 0);
    text_append(bytes, &header, sizeof header);
    text_append(bytes, text_string(value), value->size);
    return true;
}

bool parcel_open(Shelf shelf, const Digest *key, const char *bytes, size_t size, Parcel *parcel) {
    if (size < sizeof(ParcelHeader))
        return false;

    parcel->signature = (const unsigned char *)bytes + offsetof(ParcelHeader, signature);
    parcel->value = bytes + sizeof(ParcelHeader);
    parcel->size = size - sizeof(ParcelHeader);
    parcel->statement = statement_of(shelf, key, parcel->value, parcel->size);

    ParcelHeader expected = header_of(&parcel->statement, parcel->signature);
    return memcmp(bytes, &expected, sizeof expected) == 0;
}

bool parcel_is_signed_by(const Parcel *parcel, SignatureKey *key) {
    return signature_matches(key, &parcel->statement, sizeof parcel->statement, parcel->signature);
}
