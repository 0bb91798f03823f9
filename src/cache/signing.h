// Ed25519 keys and signatures, for entries of the remote cache and for packages.
#pragma once

#include "base/text.h"

enum { SIGNATURE_SIZE = 64 };

typedef struct evp_pkey_st SignatureKey;
typedef ARRAY(SignatureKey *) SignatureKeys;

// From a PEM file. Neither ever asks for a passphrase, and their errors are ERROR_USAGE.
SignatureKey *signature_private_key_load(const char *path, Error *error);
SignatureKey *signature_public_key_load(const char *path, Error *error);
void signature_key_free(SignatureKey *key);
// Free the keys in any case.
bool signature_public_keys_load(SignatureKeys *keys, const Strings *paths, Error *error);
void signature_keys_free(SignatureKeys *keys);

// Fills the SIGNATURE_SIZE bytes of `signature`.
bool signature_sign(SignatureKey *key, const void *content, size_t size, unsigned char *signature);
// The key may be public or private.
bool signature_matches(SignatureKey *key, const void *content, size_t size,
                       const unsigned char *signature);
