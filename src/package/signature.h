// Detached signatures: `PKG.run.sig` holds the raw 64 bytes of Ed25519 over the whole of `PKG.run`.
#pragma once

#include "base/text.h"

#include <stdint.h>

#define SIGNATURE_SUFFIX ".sig"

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

// Ed25519 cannot be streamed, so the file is held in memory.
#define SIGNED_LARGEST ((size_t)UINT32_MAX)

// Fills the SIGNATURE_SIZE bytes of `signature`.
bool signature_make(SignatureKey *key, const char *path, unsigned char *signature, Error *error);
// Whether one of the keys signed `content`, which was read from `package`.
bool signature_check(const SignatureKeys *keys, const char *package, const Text *content,
                     Error *error);
bool signature_exists(const char *package);
