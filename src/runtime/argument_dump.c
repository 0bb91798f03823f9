#include "runtime/argument_dump.h"

#include "base/file.h"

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

static void add_record(DumpFolder *folder, const Call *call, const DumpNotes *notes) {
    Text record = {0};
    dump_write(call, notes, &record);
    add_stem(call, &record);
    void **place = map_place(&folder->known, record.bytes, record.size);
    if (!*place)
        strings_add(&folder->records, record.bytes);
    *place = folder;
    text_free(&record);
}

void argument_dump_add(ArgumentDump *dump, const Call *call, const DumpNotes *notes) {
    add_record(&dump->folders[FOLDER_DEBUG], call, notes);
    if (is_among(call->type, ALLOWED_TYPES))
        add_record(&dump->folders[FOLDER_ALLOWED], call, notes);
    if (!is_among(call->type, DENIED_TYPES))
        add_record(&dump->folders[FOLDER_COMPILE], call, NULL);
}

// Numbers carry on over all of a process's rounds, so that none overwrites another's files.
static bool write_folder(ArgumentDump *dump, size_t kind, Error *error) {
    static atomic_size_t serials[DUMP_FOLDER_COUNT];
    Strings *records = &dump->folders[kind].records;
    char *folder = string_format("%s/%d%s", dump->root, getpid(), folder_suffixes[kind]);
    bool ok = records->count == 0 || folder_create(folder, error);
    strings_sort(records);
    for (size_t i = 0; ok && i < records->count; i++) {
        const char *record = records->items[i], *end = strrchr(record, '\n');
        char *path =
            string_format("%s/%.*s_%zu.json", folder, STEM_LONGEST, end + 1, serials[kind]++);
        ok = file_publish(path, record, (size_t)(end - record), error);
        free(path);
    }
    free(folder);
    return ok;
}

bool argument_dump_stop(ArgumentDump *dump, Error *error) {
    if (!dump->root)
        return error_set(error, ERROR_INVALID, "no dump is running");
    bool ok = true;
    for (size_t kind = 0; kind < DUMP_FOLDER_COUNT; kind++) {
        ok = ok && write_folder(dump, kind, error);
        strings_free(&dump->folders[kind].records);
        map_free(&dump->folders[kind].known);
    }
    free(dump->root);
    *dump = (ArgumentDump){0};
    return ok;
}
