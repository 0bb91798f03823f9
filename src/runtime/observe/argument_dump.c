#include "runtime/observe/argument_dump.h"

#include "base/file.h"
#include "runtime/observe/claim.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

// Leaves room for the number within a file's name.
enum { STEM_LONGEST = 220 };

static const char *const folder_suffixes[DUMP_FOLDER_COUNT] = {"", "_debug", "_opcompile"};

// CANN 9.0's lists, less the types that the host backend lacks.
#define ALLOWED_TYPES                                                                        \
    " MatMul MatMulV2 BatchMatMul BatchMatMulV2 Transpose TransData Gelu GeluGrad FastGelu " \
    "SoftmaxV2 LayerNormV3 "
#define DENIED_TYPES " ReduceSum ReduceMin ReduceMax ArgMaxWithValue GatherV2 GatherV3 Range "

static bool is_among(const char *type, const char *list) {
    char *word = string_format(" %s ", type);
    bool found = strstr(list, word);
    free(word);
    return found;
}

bool argument_dump_start(ArgumentDump *dump, const char *root, Error *error) {
    if (dump->root)
        return error_set(error, ERROR_INVALID, "a dump into %s is running already", dump->root);
    if (!root || !*root)
        return error_set(error, ERROR_INVALID, "a dump needs a folder");
    if (!folder_create(root, error))
        return false;
    dump->root = path_absolute(root);
    return true;
}

static void add_stem(const Call *call, Text *text) {
    const Tensor *first =
        call->input_count > 0 && call->slots->count > 0 ? call->slots->tensors : NULL;
    text_add(text, call->type);
    if (!first || !first->present)
        return;
    text_format(text, "_%s_%s", dtype_name(first->dtype), format_name(first->format));
    for (size_t i = 0; i < first->shape.count; i++)
        text_format(text, "_%" PRId64, first->shape.items[i]);
}

// Numbers carry on over all of a process's rounds, and pass those that another process has taken.
static bool write_record(const ArgumentDump *dump, size_t kind, const Call *call,
                         const Text *record, Error *error) {
    static atomic_size_t serials[DUMP_FOLDER_COUNT];
    Text stem = {0};
    add_stem(call, &stem);

    Claim claim = CLAIM_TAKEN;
    while (claim == CLAIM_TAKEN) {
        char *path =
            string_format("%s/%d%s/%.*s_%zu.json", dump->root, getpid(), folder_suffixes[kind],
                          STEM_LONGEST, stem.bytes, serials[kind]++);
        claim = claim_file(path, record, error);
        free(path);
    }
    text_free(&stem);
    return claim == CLAIM_MADE;
}

static bool add_record(ArgumentDump *dump, size_t kind, const Call *call, const DumpNotes *notes,
                       Error *error) {
    Text record = {0};
    dump_write(call, notes, &record);
    text_truncate(&record, record.size - 1); // CANN's files end with no newline

    void **place = map_place(&dump->known[kind], record.bytes, record.size);
    bool ok = *place || write_record(dump, kind, call, &record, error);
    *place = dump;
    text_free(&record);
    return ok;
}

bool argument_dump_add(ArgumentDump *dump, const Call *call, const DumpNotes *notes, Error *error) {
    bool ok = add_record(dump, FOLDER_DEBUG, call, notes, error);
    if (ok && is_among(call->type, ALLOWED_TYPES))
        ok = add_record(dump, FOLDER_ALLOWED, call, notes, error);
    if (ok && !is_among(call->type, DENIED_TYPES))
        ok = add_record(dump, FOLDER_COMPILE, call, NULL, error);
    return ok;
}

void argument_dump_stop(ArgumentDump *dump) {
    for (size_t kind = 0; kind < DUMP_FOLDER_COUNT; kind++)
        map_free(&dump->known[kind]);
    free(dump->root);
    *dump = (ArgumentDump){0};
}
