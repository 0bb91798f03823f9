#include "backend/host/compiler_inputs.h"

#include "base/file.h"
#include "cache/environment.h"

#include <string.h>

static bool is_header(const char *name) {
    return string_ends_with(name, ".h") || string_ends_with(name, ".inc") ||
           string_ends_with(name, ".gch") || string_ends_with(name, ".pch");
}

// The programs behind the driver, and the two libraries that a kernel links with.
static bool is_tool(const char *name) {
    static const char *const tools[] = {"cc1", "as", "ld", "collect2", "specs"};
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (string_equal(name, tools[i]))
            return true;
    return string_starts_with(name, "ld.") || string_starts_with(name, "libgcc") ||
           string_starts_with(name, "libm.") || string_starts_with(name, "libmvec");
}

static const FileFilter headers = {is_header}, tools = {is_tool, fingerprint_enters_none};
static const FileFilter nested_tools = {is_tool};

// A name whose value is searched for files of some kind.
typedef struct {
    const char *name;
    const FileFilter *filter; // NULL if the value names no file
} Search;

static const Search variables[] = {
    {"CPATH", &headers},
    {"C_INCLUDE_PATH", &headers},
    {"LIBRARY_PATH", &tools},
    {"COMPILER_PATH", &tools},
    {"GCC_EXEC_PREFIX", &nested_tools},
    {"CCC_OVERRIDE_OPTIONS"},
    {"LD_RUN_PATH"},
    {"GNUTARGET"},
    {"LDEMULATION"},
};

static const Search flags[] = {
    {"-I", &headers},         {"-isystem", &headers}, {"-iquote", &headers},
    {"-idirafter", &headers}, {"-L", &tools},         {"-B", &tools},
};

// The compiler runs in a new folder, where a relative path leads to nothing.
static void add_path(Fingerprint *fingerprint, const Search *search, const char *path) {
    if (path[0] == '/')
        fingerprint_add_filtered(fingerprint, search->name, path, *search->filter);
}

static bool is_documented(const Fingerprint *fingerprint, const char *name) {
    (void)fingerprint;
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (string_equal(name, variables[i].name))
            return true;
    return false;
}

static void add_values(Fingerprint *fingerprint) {
    Strings names = {0};
    environment_choose(fingerprint, is_documented, &names);
    for (size_t i = 0; i < names.count; i++)
        fingerprint_add_text(fingerprint, names.items[i], getenv(names.items[i]));
    strings_free(&names);
}

static void add_folders(Fingerprint *fingerprint, const Search *variable) {
    const char *value = getenv(variable->name);
    if (!value || !variable->filter || environment_ignores(fingerprint, variable->name))
        return;

    Strings paths = {0};
    strings_split(&paths, value, ":");
    for (size_t i = 0; i < paths.count; i++)
        add_path(fingerprint, variable, paths.items[i]);
    strings_free(&paths);
}

// `next` is the word after it, or "".
static void add_word(Fingerprint *fingerprint, const char *word, const char *next) {
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (string_starts_with(word, flags[i].name)) {
            const char *joined = word + strlen(flags[i].name);
            add_path(fingerprint, &flags[i], *joined ? joined : next);
        }
    }

    // As in `-include /a.h`, `-specs=/a` and `@/a`.
    const char *path = strchr(word, '/');
    if (path && !folder_exists(path))
        fingerprint_add_files(fingerprint, "file in CC", path, NULL);
}

void compiler_inputs_add(Fingerprint *fingerprint, const Strings *words) {
    add_values(fingerprint);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        add_folders(fingerprint, &variables[i]);
    for (size_t i = 1; i < words->count; i++)
        add_word(fingerprint, words->items[i], i + 1 < words->count ? words->items[i + 1] : "");
}
