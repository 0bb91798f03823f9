#include "formats/profile/basic_info.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "call/key.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

// As in msprof's, every line ends in a comma. The last column is ours.
#define COLUMNS                                                                \
    "Op Name,Op Type,Task Duration(us),Block Dim,Mix Block Dim,Device Id,Pid," \
    "Current Freq,Rated Freq,Benched Call,\n"
#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

enum { RANDOM_LETTERS = 16, LONGEST_NAME = 200 };

char *basic_info_folder(const char *parent) {
    unsigned char letters[RANDOM_LETTERS + 1] = {0};
    if (getrandom(letters, RANDOM_LETTERS, 0) != RANDOM_LETTERS)
        memcpy(letters, &(pid_t){getpid()}, sizeof(pid_t));
    for (size_t i = 0; i < RANDOM_LETTERS; i++)
        letters[i] = 'A' + letters[i] % 26;

    char *name = string_format("OPPROF_%s_%s", clock_stamp(time(NULL), "").text, letters);
    char *path = path_join(parent, name);
    free(name);
    return path;
}

// Unlike a kernel's name, this stays the same under tuning. The key adds the attributes.
void basic_info_add_call(Strings *calls, const Call *call) {
    Call twin = call_twin(call, false);
    Text key = {0}, text = {0};
    Error ignored;
    call_describe(call, &text);
    if (key_write(&twin, 0, &key, &ignored))
        text_format(&text, " #%08" PRIx32, (uint32_t)map_hash(key.bytes, key.size));

    if (!strings_contain(calls, text.bytes))
        strings_add(calls, text.bytes);
    text_free(&key);
    text_free(&text);
}

// A kernel's name comes from a package, and goes into a path and a cell.
static char *plain_name(const char *name) {
    char *plain = string_format("%.*s", LONGEST_NAME, name);
    for (char *at = plain; *at; at++)
        if (!strchr(LETTERS_AND_DIGITS, *at))
            *at = '_';
    return plain;
}

bool basic_info_write(const BasicInfo *info, const char *folder, Error *error) {
    char *name = plain_name(info->name);
    char *path = info->is_alone
                     ? path_join(folder, "OpBasicInfo.csv")
                     : string_format("%s/%s/%zu/OpBasicInfo.csv", folder, name, info->number);

    // `Op Type` is the kind of core. No %f, since the runtime's program may have a decimal comma.
    const char *core = strcasestr(info->type, "matmul") ? "cube" : "vector";
    long long picoseconds = llround(info->seconds * 1e12);
    Text csv = {0};
    text_add(&csv, COLUMNS);
    for (size_t i = 0; i < info->calls->count; i++)
        text_format(&csv, "%s,%s,%lld.%06lld,%u,NA,%" PRIu64 ",%d,NA,NA,\"%s\",\n", name, core,
                    picoseconds / 1000000, picoseconds % 1000000, info->block_count, info->device,
                    getpid(), info->calls->items[i]);

    bool ok = file_save(path, csv.bytes, csv.size, error);
    text_free(&csv);
    free(path);
    free(name);
    return ok;
}
