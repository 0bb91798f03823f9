#include "cache/signing.h"

#include "base/file.h"

#include <openssl/pem.h>
#include <string.h>

enum { KEY_LARGEST = 1 << 16 };

// The 32 bytes of a key take at least this many characters, in base64 or in hex.
enum { ENCODED_KEY_SHORTEST = 43 };
#define BASE64_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="

typedef EVP_PKEY *PemReader(BIO *input, EVP_PKEY **key, pem_password_cb *ask, void *context);

// NOLINTNEXTLINE(readability-non-const-parameter): OpenSSL fixes the type
static int refuse_passphrase(char *buffer, int size, int writing, void *was_asked) {
    (void)buffer, (void)size, (void)writing;
    *(bool *)was_asked = true;
    return -1;
}

static EVP_PKEY *parse_key(const Text *pem, PemReader *reader, const char *kind, Error *error) {
    bool encrypted = false;
    BIO *input = BIO_new_mem_buf(text_string(pem), (int)pem->size);
    EVP_PKEY *key = input ? reader(input, NULL, refuse_passphrase, &encrypted) : NULL;
    BIO_free(input);
    if (key && EVP_PKEY_id(key) == EVP_PKEY_ED25519)
        return key;
    if (encrypted)
        error_set(error, ERROR_USAGE, "the key is encrypted; decrypt it with \"openssl pkey\"");
    else
        error_set(error, ERROR_USAGE, "not an Ed25519 %s", kind);
    EVP_PKEY_free(key);
    return NULL;
}

// CI systems hand out secrets as variables, so a key is easily given in place of its path.
static bool may_be_key(const char *path) {
    if (file_exists(path) || string_ends_with(path, ".pem") || string_ends_with(path, ".pub"))
        return false;
    for (const char *at = path; *at; at++)
        if (strspn(at, BASE64_CHARACTERS) >= ENCODED_KEY_SHORTEST)
            return true;
    return strstr(path, "-----BEGIN");
}

static EVP_PKEY *load_key(const char *path, PemReader *reader, const char *kind, Error *error) {
    if (may_be_key(path)) {
        error_set(error, ERROR_USAGE,
                  "no such file; the value looks like a key itself, so it is not shown. Save the "
                  "key in a file, and give that file's path");
        return NULL;
    }

    Text pem = {0};
    EVP_PKEY *key = NULL;
    if (file_read(path, KEY_LARGEST, &pem, error)) {
        key = parse_key(&pem, reader, kind, error);
        OPENSSL_cleanse(pem.bytes, pem.size);
        if (!key)
            error_at(error, "%s", path);
    }
    if (!key)
        error->kind = ERROR_USAGE;
    text_free(&pem);
    return key;
}

SignatureKey *signature_private_key_load(const char *path, Error *error) {
    return load_key(path, PEM_read_bio_PrivateKey,
                    "private key in PEM; make one with \"openssl genpkey -algorithm ed25519\"",
                    error);
}

SignatureKey *signature_public_key_load(const char *path, Error *error) {
    return load_key(path, PEM_read_bio_PUBKEY,
                    "public key in PEM; make one with \"openssl pkey -in KEY.pem -pubout\"", error);
}

void signature_key_free(SignatureKey *key) {
    EVP_PKEY_free(key);
}

bool signature_public_keys_load(SignatureKeys *keys, const Strings *paths, Error *error) {
    *keys = (SignatureKeys){0};
    for (size_t i = 0; i < paths->count; i++) {
        SignatureKey *key = signature_public_key_load(paths->items[i], error);
        if (!key)
            return false;
        ARRAY_PUSH(keys, key);
    }
    return true;
}

void signature_keys_free(SignatureKeys *keys) {
    for (size_t i = 0; i < keys->count; i++)
        signature_key_free(keys->items[i]);
    free(keys->items);
}

bool signature_sign(SignatureKey *key, const void *content, size_t size, unsigned char *signature) {
    size_t length = SIGNATURE_SIZE;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = context && EVP_DigestSignInit(context, NULL, NULL, NULL, key) == 1 &&
              EVP_DigestSign(context, signature, &length, content, size) == 1;
    EVP_MD_CTX_free(context);
    return ok;
}

bool signature_matches(SignatureKey *key, const void *content, size_t size,
                       const unsigned char *signature) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = context && EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1 &&
              EVP_DigestVerify(context, signature, SIGNATURE_SIZE, content, size) == 1;
    EVP_MD_CTX_free(context);
    return ok;
}
