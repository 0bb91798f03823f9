// A dump that is read must survive being written again, keyed, and lowered for the host.
#include "call/identity.h"
#include "call/key.h"
#include "formats/dump/dump.h"
#include "fuzz.h"
#include "ops/lowering.h"

static void check_round_trip(const Call *call) {
    Text text = {0};
    Call again;
    Error error;
    dump_write(call, NULL, &text);
    REQUIRE(dump_parse(text.bytes, text.size, &again, NULL, &error));
    Digest first = call_digest(call, SAME_TEXT), second = call_digest(&again, SAME_TEXT);
    REQUIRE(digest_compare(&first, &second) == 0);
    call_free(&again);
    text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Call call;
    DumpNotes notes;
    Error error;
    if (!dump_parse((const char *)bytes, size, &call, &notes, &error))
        return 0;
    check_round_trip(&call);
    Text key = {0};
    Lowering lowering = {0};
    key_write(&call, KEY_ALL_RESPELLINGS | KEY_FULL_STRIDES, &key, &error);
    if (key_write(&call, 0, &key, &error) &&
        lowering_run(&lowering, &call, &targets[size % target_count], NULL, &error))
        REQUIRE(lowering_block_count(&lowering) <= LOWERING_MOST_BLOCKS &&
                lowering.scratch_size >= 0);
    lowering_free(&lowering);
    text_free(&key);
    call_free(&call);
    return 0;
}
