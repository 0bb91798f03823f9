// Detached signatures: `PKG.run.sig` holds the raw 64 bytes of Ed25519 over the whole of `PKG.run`.
#pragma once

#include "base/error.h"

#define SIGNATURE_SUFFIX ".sig"

enum { SIGNATURE_SIZE = 64 };

typedef struct evp_pkey_st SignatureKey;

// From a PEM file. Neither ever asks for a passphrase, and their errors are ERROR_USAGE.
SignatureKey *signature_private_key_load(const char *path, Error *error);
SignatureKey *signature_public_key_load(const char *path, Error *error);
void signature_key_free(SignatureKey *key);

// Fills the SIGNATURE_SIZE bytes of `signature`.
bool signature_make(SignatureKey *key, const char *path, unsigned char *signature, Error *error);
bool signature_check(SignatureKey *key, const char *package, Error *error);
