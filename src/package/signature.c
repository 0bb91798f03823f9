#include "package/signature.h"

#include "base/file.h"

enum { SIGNATURE_FILE_LARGEST = 1 << 16 };

bool signature_make(SignatureKey *key, const char *path, unsigned char *signature, Error *error) {
    Text content = {0};
    bool ok = file_read(path, SIGNED_LARGEST, &content, error) &&
              (signature_sign(key, text_string(&content), content.size, signature) ||
               error_set(error, ERROR_FAILED, "OpenSSL failed"));
    text_free(&content);
    return ok;
}

static bool read_signature(const char *path, Text *signature, Error *error) {
    if (!file_read(path, SIGNATURE_FILE_LARGEST, signature, error))
        return error_at(error, "no signature");
    return signature->size == SIGNATURE_SIZE ||
           error_set(error, ERROR_INVALID, "%s: not a signature: it has %zu bytes, not %d", path,
                     signature->size, SIGNATURE_SIZE);
}

static bool check_keys(const SignatureKeys *keys, const char *package, const Text *content,
                       const Text *signature, Error *error) {
    for (size_t i = 0; i < keys->count; i++)
        if (signature_matches(keys->items[i], text_string(content), content->size,
                              (const unsigned char *)signature->bytes))
            return true;
    return error_set(error, ERROR_INVALID,
                     "%s: the signature does not match: the file has changed, or another key "
                     "signed it",
                     package);
}

bool signature_check(const SignatureKeys *keys, const char *package, const Text *content,
                     Error *error) {
    char *path = string_format("%s" SIGNATURE_SUFFIX, package);
    Text signature = {0};
    bool ok = read_signature(path, &signature, error) &&
              check_keys(keys, package, content, &signature, error);
    text_free(&signature);
    free(path);
    return ok;
}

bool signature_exists(const char *package) {
    char *path = string_format("%s" SIGNATURE_SUFFIX, package);
    bool exists = file_exists(path);
    free(path);
    return exists;
}
