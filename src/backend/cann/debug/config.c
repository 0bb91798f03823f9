#include "backend/cann/debug/config.h"

#include "base/encoding.h"
#include "base/file.h"
#include "base/process.h"

#include <string.h>

enum { CONFIG_LARGEST = 1 << 20 };

static const char *const known_words[] = {"oom",     "dump_bin", "dump_cce",  "dump_loc",
                                          "ccec_O0", "ccec_g",   "check_flag"};

static bool check_word(const char *word, Error *error) {
    for (size_t i = 0; i < COUNT_OF(known_words); i++)
        if (string_equal(word, known_words[i]))
            return true;
    const char *nearest = string_nearest(word, known_words, COUNT_OF(known_words));
    if (nearest)
        return error_set(error, ERROR_USAGE, "unknown debug option \"%.60s\"; did you mean %s?",
                         word, nearest);
    Text all = {0};
    for (size_t i = 0; i < COUNT_OF(known_words); i++)
        text_format(&all, "%s%s", i > 0 ? ", " : "", known_words[i]);
    error_record(error, ERROR_USAGE, "unknown debug option \"%.60s\"; choose from %s", word,
                 all.bytes);
    text_free(&all);
    return false;
}

// As with the vendor's tool, only what follows the last `=` of the first line counts.
static bool parse_words(const char *content, Strings *words, Error *error) {
    char *line = string_format("%.*s", (int)strcspn(content, "\n"), content);
    const char *equals = strrchr(line, '=');
    const char *list = equals ? equals + 1 : line + encoding_mark_size(line, strlen(line));
    Strings pieces = {0};
    strings_split(&pieces, list, ", \t\r");
    bool ok = pieces.count > 0 || error_set(error, ERROR_USAGE,
                                            "the first line has no debug option; write one such "
                                            "as op_debug_config=ccec_g,oom");
    for (size_t i = 0; ok && i < pieces.count; i++) {
        ok = check_word(pieces.items[i], error);
        if (!strings_contain(words, pieces.items[i]))
            strings_add(words, pieces.items[i]);
    }
    strings_free(&pieces);
    free(line);
    return ok;
}

// The vendor's manual rules these out, though its tool lets them through.
static bool check_combination(const Strings *words, Error *error) {
    if (!strings_contain(words, "oom"))
        return true;
    if (strings_contain(words, "ccec_O0"))
        return error_set(error, ERROR_USAGE, "ccec_O0 cannot be combined with oom; drop one");
    return !environment_value("NPU_COLLECT_PATH") ||
           error_set(error, ERROR_USAGE,
                     "oom cannot be used while NPU_COLLECT_PATH is set; unset that, or drop oom");
}

static bool read_text(const char *path, Text *text, Error *error) {
    if (!file_read(path, CONFIG_LARGEST, text, error))
        return false;
    return encoding_check(text->bytes, text->size, error) || error_at(error, "%s", path);
}

bool debug_config_read(const char *path, Strings *words, Error *error) {
    Text content = {0};
    bool ok =
        read_text(path, &content, error) &&
        ((parse_words(text_string(&content), words, error) && check_combination(words, error)) ||
         error_at(error, "%s", path));
    text_free(&content);
    if (!ok)
        error->kind = ERROR_USAGE;
    return ok || error_at(error, "-d");
}
