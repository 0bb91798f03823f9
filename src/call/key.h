// The lookup key (`simplifiedKey`) by which CANN's runtime finds a static kernel:
//
//     Add/d=0,p=0/0,2,(2,20)/0,2,(2,20)/0,2,(2,20)/
//
// That is the type, the modes, each tensor as
// `dtype,format,(dims)[,(strides),offset][,[constants]]` and then the attributes, all in hex. The
// runtime compares not the text but its bytes (key_bytes), and a key that differs by one bit just
// means, silently, that the dynamic kernel runs.
//
// We depart from the vendor's keys where they are wrong. It writes `d=0,p=0` for the rarer
// `impl_mode`s, which gives their kernels to calls of the default mode; the runtime has `d=0/3` to
// `d=0/7`. It writes 0 for a format that it does not know, and a code point for a control or
// non-ASCII character, where the runtime has two digits for each byte of UTF-8.
#pragma once

#include "call/call.h"

enum { KEY_MOST_BYTES = 8192 };

// Where the vendor's spelling differs from what one of the runtime's launch engines expects, these
// ask for the latter. docs/ascend.md has the cases.
enum {
    KEY_LIST_SHARES_TYPE = 1 << 0,  // dtype and format on a list's first member alone
    KEY_STRING_TERMINATED = 1 << 1, // a zero word after a string that fills whole words
    KEY_EMPTY_STRING_WORD = 1 << 2, // a zero word for an empty string
    KEY_EVERY_IMPL_MODE = 1 << 3,   // the numbers of the modes that `p=` cannot express
    KEY_NO_FALSE_VIEW = 1 << 4,     // no stride part for `is_view: false`
    KEY_ALL_RESPELLINGS = (1 << 5) - 1,
    KEY_NO_STRIDES = 1 << 5,    // as the runtime's second attempt
    KEY_PCIE_THROUGH = 1 << 6,  // the chip and the environment allow `,pt=1`
    KEY_EMPTY_STRIDES = 1 << 7, // every tensor as a contiguous view, with no strides given
    KEY_FULL_STRIDES = 1 << 8,  // or with all of them
    // With KEY_LIST_SHARES_TYPE: dtype and format also on the member at place i of the flattened
    // inputs, if declared input i is optional.
    KEY_OPTIONAL_PLACES = 1 << 9,
};

// What each launch engine expects: that of generated wrappers, the same in CANN 8.5.0, and that of
// hand-written functions. A dump does not say which one made it.
enum { KEY_ENGINE_COUNT = 3 };
extern const unsigned key_engine_spellings[KEY_ENGINE_COUNT];

// Whether a key can tell this `impl_mode` from every other.
bool key_knows_impl_mode(const char *impl_mode);
// Replaces `key`. Fails if no right key exists, as when the dump has lost a value.
bool key_write(const Call *call, unsigned spelling, Text *key, Error *error);
// Adds what `simplifiedKeyWithPlatform` has after the key.
void key_add_platform(const Call *call, bool super_kernel, Text *key);
// Replaces `bytes` with what the runtime makes of a stored key.
void key_bytes(const char *key, Text *bytes);

// What the end of a `simplifiedKeyWithPlatform` says. A number that it lacks is -1.
typedef struct {
    int64_t level, cube_cores, vector_cores;
    bool super_kernel;
} KeyPlatform;

KeyPlatform key_platform_parse(const char *suffix);
KeyPlatform key_platform_of(const Call *call);
bool key_cores_agree(KeyPlatform a, KeyPlatform b);
// Whether the runtime would launch a kernel built for one on the other.
bool key_platforms_agree(KeyPlatform a, KeyPlatform b);
