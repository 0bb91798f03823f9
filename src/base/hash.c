#include "base/hash.h"

#include "base/file.h"

#include <openssl/evp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const EVP_MD *sha256;

// OpenSSL 3 looks EVP_sha256() up under a lock at each use, which costs more than hashing a dump.
static void find_sha256(void) {
#if OPENSSL_VERSION_MAJOR >= 3
    sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
#else
    sha256 = EVP_sha256();
#endif
}

Hasher hasher_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_sha256);
    Hasher hasher = {EVP_MD_CTX_new()};
    if (!hasher.context || !EVP_DigestInit_ex(hasher.context, sha256, NULL)) {
        fputs("op_compiler: out of memory, or OPENSSL_CONF leaves no SHA-256\n", stderr);
        _exit(EXIT_FAILURE);
    }
    return hasher;
}

void hasher_add(Hasher *hasher, const void *bytes, size_t size) {
    EVP_DigestUpdate(hasher->context, bytes, size);
}

void hasher_add_string(Hasher *hasher, const char *string) {
    hasher_add(hasher, string, strlen(string) + 1);
}

Digest hasher_finish(Hasher *hasher) {
    Digest digest = {0};
    EVP_DigestFinal_ex(hasher->context, digest.bytes, NULL);
    EVP_MD_CTX_free(hasher->context);
    hasher->context = NULL;
    return digest;
}

Digest digest_of(const void *bytes, size_t size) {
    Hasher hasher = hasher_start();
    hasher_add(&hasher, bytes, size);
    return hasher_finish(&hasher);
}

bool digest_of_file(const char *path, Digest *digest, Error *error) {
    int descriptor = file_open_regular(path, NULL, error);
    if (descriptor < 0)
        return false;
    Hasher hasher = hasher_start();
    char buffer[64 * 1024];
    ssize_t size;
    while ((size = file_read_some(descriptor, buffer, sizeof buffer)) > 0)
        hasher_add(&hasher, buffer, (size_t)size);
    bool ok = size == 0 || error_system(error, "%s", path);
    close(descriptor);
    *digest = hasher_finish(&hasher);
    return ok;
}

int digest_compare(const Digest *a, const Digest *b) {
    return memcmp(a->bytes, b->bytes, DIGEST_SIZE);
}

DigestHex digest_hex(const Digest *digest) {
    DigestHex hex = {0};
    for (size_t i = 0; i < DIGEST_SIZE; i++) {
        hex.text[2 * i] = "0123456789abcdef"[digest->bytes[i] >> 4];
        hex.text[2 * i + 1] = "0123456789abcdef"[digest->bytes[i] & 15];
    }
    return hex;
}
