// Detached signatures: `PKG.run.sig` holds the raw 64 bytes of Ed25519 over the whole of `PKG.run`.
#pragma once

#include "cache/signing.h"

#include <stdint.h>

#define SIGNATURE_SUFFIX ".sig"

// Ed25519 cannot be streamed, so the file is held in memory.
#define SIGNED_LARGEST ((size_t)UINT32_MAX)

// Fills the SIGNATURE_SIZE bytes of `signature`.
bool signature_make(SignatureKey *key, const char *path, unsigned char *signature, Error *error);
// Whether one of the keys signed `content`, which was read from `package`.
bool signature_check(const SignatureKeys *keys, const char *package, const Text *content,
                     Error *error);
bool signature_exists(const char *package);
