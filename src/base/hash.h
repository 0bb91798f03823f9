// SHA-256, the only part of base/ that needs OpenSSL.
#pragma once

#include "base/error.h"

#include <stddef.h>

enum { DIGEST_SIZE = 32 };

typedef struct {
    unsigned char bytes[DIGEST_SIZE];
} Digest;

typedef struct {
    char text[2 * DIGEST_SIZE + 1];
} DigestHex;

typedef struct {
    struct evp_md_ctx_st *context;
} Hasher;

Hasher hasher_start(void);
void hasher_add(Hasher *hasher, const void *bytes, size_t size);
// Adds the terminator too, so that neighbouring strings cannot run together.
void hasher_add_string(Hasher *hasher, const char *string);
// Also releases the hasher.
Digest hasher_finish(Hasher *hasher);

Digest digest_of(const void *bytes, size_t size);
bool digest_of_file(const char *path, Digest *digest, Error *error);
int digest_compare(const Digest *a, const Digest *b);
DigestHex digest_hex(const Digest *digest);
