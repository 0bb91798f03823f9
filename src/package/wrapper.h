// The shell script at the front of a `.run` file, ours or makeself's, read as data and never run.
#pragma once

#include "base/hash.h"
#include "base/text.h"

#include <stdint.h>

enum { WRAPPER_LARGEST = 1 << 20 };

typedef enum { CHECKSUM_NONE, CHECKSUM_CRC, CHECKSUM_MD5, CHECKSUM_SHA256 } ChecksumKind;

typedef struct {
    bool is_makeself;
    char kind[16], name[256]; // empty for makeself
    uint64_t payload_offset, payload_size;
    ChecksumKind checksum_kind; // the strongest that the script states
    DigestHex checksum;         // of the payload; a CRC is in decimal
} Wrapper;

// Reads the script, and checks the file's size and checksums against it. Errors name no file.
bool wrapper_read(int descriptor, uint64_t file_size, Wrapper *wrapper, Error *error);
// "SHA-256", or NULL for CHECKSUM_NONE.
const char *checksum_name(ChecksumKind kind);
