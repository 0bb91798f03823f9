// Detached signatures: `PKG.run.sig` holds the raw 64 bytes of Ed25519 over the whole of `PKG.run`.
#pragma once

#include "base/error.h"

#define SIGNATURE_SUFFIX ".sig"

typedef struct evp_pkey_st SignatureKey;

// From a PEM file. Neither ever asks for a passphrase, and their errors are ERROR_USAGE.
SignatureKey *signature_private_key_load(const char *path, Error *error);
SignatureKey *signature_public_key_load(const char *path, Error *error);
void signature_key_free(SignatureKey *key);

// Signs the file `draft`, which is about to become `package`.
bool signature_write(SignatureKey *key, const char *draft, const char *package, Error *error);
// It is no failure if there is none.
bool signature_remove(const char *package, Error *error);
bool signature_check(SignatureKey *key, const char *package, Error *error);
