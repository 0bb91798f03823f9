#include "package/wrapper.h"

#include "base/file.h"
#include "package/script.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK_SIZE = 1 << 16 };

const char *checksum_name(ChecksumKind kind) {
    static const char *const names[] = {NULL, "CRC", "MD5", "SHA-256"};
    return names[kind];
}

// What follows the first `prefix`, or NULL. The search ends at the payload's first zero byte.
static const char *after(const Text *head, const char *prefix) {
    const char *place = strstr(text_string(head), prefix);
    return place ? place + strlen(prefix) : NULL;
}

// Copies a value that ends with its line or with a quote.
static bool copy_value(const char *value, char *copy, size_t capacity) {
    size_t length = value ? strcspn(value, "\"\n") : 0;
    if (length == 0 || length >= capacity || !value[length])
        return false;
    memcpy(copy, value, length);
    copy[length] = '\0';
    return true;
}

static bool read_number(const char *value, uint64_t *number) {
    size_t length = value ? strspn(value, "0123456789") : 0;
    if (length == 0 || length > 18 || !value[length] || !strchr("\" \n", value[length]))
        return false;
    *number = strtoull(value, NULL, 10);
    return true;
}

static bool fail_header(Error *error) {
    return error_set(error, ERROR_INVALID, "its header is truncated or damaged");
}

static bool check_size(const Wrapper *wrapper, uint64_t file_size, Error *error) {
    uint64_t stated = wrapper->payload_offset + wrapper->payload_size;
    return stated == file_size ||
           error_set(error, ERROR_INVALID,
                     "it is %s: it has %" PRIu64 " bytes, and its header says %" PRIu64,
                     file_size < stated ? "truncated" : "too long", file_size, stated);
}

static bool check_own_header(const Text *head, uint64_t size, Error *error) {
    DigestHex stated;
    const char *value = after(head, "\nheader_sha256=");
    if (size > head->size || size > strlen(head->bytes) ||
        !copy_value(value, stated.text, sizeof stated.text))
        return fail_header(error);
    size_t start = (size_t)(value - head->bytes) - strlen("header_sha256=");
    size_t end = (size_t)(value - head->bytes) + strlen(stated.text) + 1;
    if (end > size || head->bytes[end - 1] != '\n')
        return fail_header(error);
    Hasher hasher = hasher_start();
    hasher_add(&hasher, head->bytes, start);
    hasher_add(&hasher, head->bytes + end, size - end);
    Digest digest = hasher_finish(&hasher);
    return string_equal(digest_hex(&digest).text, stated.text) ||
           error_set(error, ERROR_INVALID,
                     "it is altered: its header has the wrong SHA-256 checksum");
}

static bool parse_own(const Text *head, uint64_t file_size, Wrapper *wrapper, Error *error) {
    uint64_t version;
    if (!read_number(after(head, "\nformat_version="), &version))
        return fail_header(error);
    if (version > PACKAGE_FORMAT_VERSION)
        return error_set(error, ERROR_UNSUPPORTED,
                         "it has format_version %" PRIu64 "; use a newer op_compiler", version);
    wrapper->checksum_kind = CHECKSUM_SHA256;
    if (!copy_value(after(head, "\nkind="), wrapper->kind, sizeof wrapper->kind) ||
        !copy_value(after(head, "\nname="), wrapper->name, sizeof wrapper->name) ||
        !read_number(after(head, "\npayload_offset="), &wrapper->payload_offset) ||
        !read_number(after(head, "\npayload_size="), &wrapper->payload_size) ||
        !copy_value(after(head, "\npayload_sha256="), wrapper->checksum.text, sizeof(DigestHex)))
        return fail_header(error);
    return check_size(wrapper, file_size, error) &&
           check_own_header(head, wrapper->payload_offset, error);
}

// Makeself counts its script in lines: in a variable from 2.4.2 on, and before that in place.
static bool find_makeself_payload(const Text *head, uint64_t *offset) {
    uint64_t lines;
    if (!read_number(after(head, "\nskip=\""), &lines) &&
        !read_number(after(head, "offset=`head -n "), &lines))
        return false;
    const char *place = head->bytes;
    for (; lines > 0; lines--, place++) {
        place = strchr(place, '\n');
        if (!place)
            return false;
    }
    *offset = (uint64_t)(place - head->bytes);
    return true;
}

// A checksum that was not asked for is all zeros.
static void choose_makeself_checksum(const Text *head, Wrapper *wrapper) {
    static const char *const fields[] = {NULL, "\nCRCsum=\"", "\nMD5=\"", "\nSHA=\""};
    for (ChecksumKind kind = CHECKSUM_CRC; kind <= CHECKSUM_SHA256; kind++) {
        DigestHex value = {0};
        if (copy_value(after(head, fields[kind]), value.text, sizeof value.text) &&
            value.text[strspn(value.text, "0")]) {
            wrapper->checksum_kind = kind;
            wrapper->checksum = value;
        }
    }
}

static bool parse_makeself(const Text *head, uint64_t file_size, Wrapper *wrapper, Error *error) {
    const char *sizes = after(head, "\nfilesizes=\"");
    wrapper->is_makeself = true;
    if (!read_number(sizes, &wrapper->payload_size) ||
        !find_makeself_payload(head, &wrapper->payload_offset))
        return fail_header(error);
    if (sizes[strcspn(sizes, " \"\n")] == ' ')
        return error_set(error, ERROR_UNSUPPORTED, "it holds several archives (makeself --append)");
    choose_makeself_checksum(head, wrapper);
    return check_size(wrapper, file_size, error);
}

// The CRC of POSIX cksum, a bit at a time: makeself states it alone only when told to.
static uint32_t crc_add(uint32_t crc, const unsigned char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        crc ^= (uint32_t)bytes[i] << 24;
        for (int bit = 0; bit < 8; bit++)
            crc = (crc << 1) ^ (crc >> 31 ? 0x04c11db7 : 0);
    }
    return crc;
}

static bool crc_of_rest(int descriptor, DigestHex *result) {
    unsigned char block[BLOCK_SIZE];
    uint32_t crc = 0;
    uint64_t total = 0;
    ssize_t size;
    for (; (size = file_read_some(descriptor, block, sizeof block)) > 0; total += (uint64_t)size)
        crc = crc_add(crc, block, (size_t)size);
    for (; total > 0; total >>= 8)
        crc = crc_add(crc, &(unsigned char){total & 0xff}, 1);
    snprintf(result->text, sizeof result->text, "%" PRIu32, ~crc);
    return size == 0;
}

static bool digest_of_rest(int descriptor, const EVP_MD *method, DigestHex *result) {
    unsigned char block[BLOCK_SIZE];
    Digest digest = {0};
    unsigned length = 0;
    ssize_t size = 0;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = context && EVP_DigestInit_ex(context, method, NULL);
    while (ok && (size = file_read_some(descriptor, block, sizeof block)) > 0)
        ok = EVP_DigestUpdate(context, block, (size_t)size);
    ok = ok && size == 0 && EVP_DigestFinal_ex(context, digest.bytes, &length);
    EVP_MD_CTX_free(context);
    *result = digest_hex(&digest);
    result->text[2 * (size_t)length] = '\0';
    return ok;
}

static bool check_payload(int descriptor, const Wrapper *wrapper, Error *error) {
    ChecksumKind kind = wrapper->checksum_kind;
    DigestHex found;
    if (kind == CHECKSUM_NONE)
        return true;
    const EVP_MD *method = kind == CHECKSUM_MD5 ? EVP_md5() : EVP_sha256();
    if (lseek(descriptor, (off_t)wrapper->payload_offset, SEEK_SET) < 0 ||
        !(kind == CHECKSUM_CRC ? crc_of_rest(descriptor, &found)
                               : digest_of_rest(descriptor, method, &found)))
        return error_system(error, "cannot compute its %s checksum", checksum_name(kind));
    return string_equal(found.text, wrapper->checksum.text) ||
           error_set(error, ERROR_INVALID, "it is altered: its payload has the wrong %s checksum",
                     checksum_name(kind));
}

static bool parse(const Text *head, uint64_t file_size, Wrapper *wrapper, Error *error) {
    bool is_script = string_starts_with(text_string(head), "#!");
    if (is_script && after(head, "\nheader_sha256="))
        return parse_own(head, file_size, wrapper, error);
    if (is_script && (after(head, "Makeself") || after(head, "\nfilesizes=\"")))
        return parse_makeself(head, file_size, wrapper, error);
    return error_set(error, ERROR_INVALID,
                     "not a package: it has neither op_compiler's header nor makeself's");
}

bool wrapper_read(int descriptor, uint64_t file_size, Wrapper *wrapper, Error *error) {
    Text head = {0};
    size_t wanted = MIN(file_size, WRAPPER_LARGEST);
    ssize_t size = pread(descriptor, text_reserve(&head, wanted), wanted, 0);
    head.size = size > 0 ? (size_t)size : 0;
    head.bytes[head.size] = '\0';
    *wrapper = (Wrapper){0};
    bool ok = (size >= 0 || error_system(error, "cannot read it")) &&
              parse(&head, file_size, wrapper, error) && check_payload(descriptor, wrapper, error);
    text_free(&head);
    return ok;
}
