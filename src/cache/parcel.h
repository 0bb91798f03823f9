// An entry as it travels to and from a remote cache. Version 1:
//
//     8 bytes    "opparcl1"
//     32 bytes   checksum: SHA-256 of the statement and the signature
//     64 bytes   Ed25519 over the statement; zeros if the parcel is not signed
//     the rest   the value
//
// The statement is not stored: it is the first 8 bytes, and a SHA-256 of the shelf's name, a NUL,
// the key and the value. So a parcel holds only under its own key and on its own shelf, and its
// signature cannot pass for that of a package, which starts with "#!".
#pragma once

#include "cache/local.h"
#include "cache/signing.h"

typedef struct {
    char magic[8];
    Digest content;
} ParcelStatement;

// A view of bytes that parcel_open() found whole.
typedef struct {
    ParcelStatement statement;      // what a signature vouches for
    const unsigned char *signature; // SIGNATURE_SIZE bytes
    const char *value;              // runs to the end of the bytes
    size_t size;                    // of the value
} Parcel;

// Replaces `bytes`. `signer` may be NULL. Fails only if OpenSSL does.
bool parcel_seal(Shelf shelf, const Digest *key, const Text *value, SignatureKey *signer,
                 Text *bytes);
// Returns false for damage.
bool parcel_open(Shelf shelf, const Digest *key, const char *bytes, size_t size, Parcel *parcel);
bool parcel_is_signed_by(const Parcel *parcel, SignatureKey *key);
