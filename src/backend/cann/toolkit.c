#include "backend/cann/toolkit.h"

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "formats/ini.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/utsname.h>

#define ADVICE "source the toolkit's set_env.sh, or use -v host to build for this machine's CPU"

enum { INI_LARGEST = 1 << 20 };

// A file that is missing or unfit counts as empty. Only a fault of the machine fails, since what
// these files say decides the flags.
static bool read_optional(const char *path, Text *content, Error *error) {
    if (file_read(path, INI_LARGEST, content, error))
        return true;
    text_free(content);
    return error->kind != ERROR_MACHINE;
}

static bool find_folders(Toolkit *toolkit, Error *error) {
    const char *opp = environment_value("ASCEND_OPP_PATH");
    const char *home = environment_value("ASCEND_HOME_PATH");
    if (!opp && !home)
        return error_set(error, ERROR_USAGE,
                         "no CANN toolkit (ASCEND_OPP_PATH is not set); " ADVICE);
    char *named = opp ? string_copy(opp) : path_join(home, "opp");
    toolkit->opp = realpath(named, NULL);
    bool ok = (toolkit->opp && folder_exists(toolkit->opp)) ||
              error_set(error, ERROR_USAGE, "no CANN toolkit (%s is not a folder); " ADVICE, named);
    free(named);
    if (ok)
        toolkit->root = path_parent(toolkit->opp);
    return ok;
}

// The vendor takes the last line that has this in lower case.
static char *last_version_line(const char *content) {
    Strings lines = {0};
    strings_split(&lines, content, "\r\n");
    const char *found = "";
    for (size_t i = 0; i < lines.count; i++)
        if (strstr(lines.items[i], "version="))
            found = lines.items[i];
    char *line = string_format("%s\n", found);
    strings_free(&lines);
    return line;
}

static int parse_release(const char *version) {
    char *rest;
    long major = strtol(version, &rest, 10);
    long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    return major > 0 && major < 100 ? (int)TOOLKIT_RELEASE(major, MIN(MAX(minor, 0), 99)) : 0;
}

// `Version` can be a component's own number (7.7 in CANN 8.1), and `version_dir` any name.
static int stated_release(const char *content) {
    Text value = {0};
    int release = 0;
    if (ini_find(content, NULL, "Version", &value))
        release = parse_release(text_string(&value));
    if (release < TOOLKIT_RELEASE(8, 0) && ini_find(content, NULL, "version_dir", &value))
        release = MAX(release, parse_release(text_string(&value)));
    text_free(&value);
    return release;
}

// From 8.5 the operators' own file may be missing, and each component has one under share/info.
static bool read_version_file(const Toolkit *toolkit, Text *content, Error *error) {
    const char *const places[][2] = {{toolkit->opp, "."},
                                     {toolkit->root, "share/info/ops_base"},
                                     {toolkit->root, "share/info/opbase"},
                                     {toolkit->root, "share/info/asc-devkit"},
                                     {toolkit->root, "compiler"}};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(places) && !stated_release(text_string(content)); i++) {
        char *path = string_format("%s/%s/version.info", places[i][0], places[i][1]);
        Text found = {0};
        ok = read_optional(path, &found, error);
        if (content->size == 0 || stated_release(text_string(&found))) {
            text_truncate(content, 0);
            text_add(content, text_string(&found));
        }
        text_free(&found);
        free(path);
    }
    return ok;
}

static bool read_version(Toolkit *toolkit, Error *error) {
    Text content = {0}, value = {0};
    bool ok = read_version_file(toolkit, &content, error);
    bool stated = ini_find(text_string(&content), NULL, "Version", &value);
    toolkit->version = string_copy(stated ? text_string(&value) : "unknown");
    toolkit->version_line = last_version_line(text_string(&content));
    toolkit->release = stated_release(text_string(&content));
    if (ok && toolkit->release == 0)
        log_warning("no version.info in %s, share/info or compiler states the toolkit's release; "
                    "giving opc the flags of 9.x",
                    toolkit->opp);
    text_free(&value);
    text_free(&content);
    return ok;
}

static int64_t stated_cores(const char *content, const char *key) {
    Text value = {0};
    int64_t count = 0;
    if (ini_find(content, "SoCInfo", key, &value))
        count = strtoll(text_string(&value), NULL, 10);
    text_free(&value);
    return MAX(count, 0);
}

// Only a chip whose cube and vector cores are apart states `cube_core_cnt`.
static void read_cores(Toolkit *toolkit, const char *content) {
    toolkit->cube_cores = stated_cores(content, "cube_core_cnt");
    if (toolkit->cube_cores == 0)
        toolkit->cube_cores = stated_cores(content, "ai_core_cnt");
    toolkit->vector_cores = stated_cores(content, "vector_core_cnt");
}

char *toolkit_stated_version(const char *opp) {
    Text content = {0}, value = {0};
    Toolkit toolkit = {0};
    Error ignored;
    if (opp) {
        char *path = path_join(opp, "version.info");
        read_optional(path, &content, &ignored);
        free(path);
    }
    if (content.size == 0 && find_folders(&toolkit, &ignored))
        read_version_file(&toolkit, &content, &ignored);

    char *version = NULL;
    if (ini_find(text_string(&content), NULL, "Version", &value))
        version = string_copy(text_string(&value));
    toolkit_free(&toolkit);
    text_free(&value);
    text_free(&content);
    return version;
}

// Adds the file's chip to `known`, and takes it if it is the one wanted.
static bool read_platform_file(Toolkit *toolkit, const char *path, const char *wanted,
                               Strings *known, Error *error) {
    Text content = {0}, chip = {0}, soc = {0};
    bool ok = read_optional(path, &content, error);
    if (ini_find(text_string(&content), "version", "SoC_version", &chip) &&
        ini_find(text_string(&content), "version", "Short_SoC_version", &soc)) {
        strings_add(known, text_string(&chip));
        if (strcasecmp(text_string(&chip), wanted) == 0) {
            toolkit->chip = text_release(&chip);
            toolkit->soc = text_release(&soc);
            toolkit->chip_file = string_copy(path);
            read_cores(toolkit, text_string(&content));
        }
    }
    text_free(&soc);
    text_free(&chip);
    text_free(&content);
    return ok;
}

static bool read_platform_files(Toolkit *toolkit, const char *root, const char *wanted,
                                Strings *known, Error *error) {
    struct utsname system;
    Strings names = {0};
    uname(&system);
    char *folder = string_format("%s/%s-linux/data/platform_config", root, system.machine);
    bool ok = folder_list(folder, &names, error) || error->kind != ERROR_MACHINE;
    for (size_t i = 0; ok && i < names.count && !toolkit->chip; i++) {
        char *path = path_join(folder, names.items[i]);
        if (string_ends_with(path, ".ini"))
            ok = read_platform_file(toolkit, path, wanted, known, error);
        free(path);
    }
    strings_free(&names);
    free(folder);
    return ok;
}

static void refuse_chip(const Toolkit *toolkit, const char *wanted, const Strings *known,
                        Error *error) {
    const char *nearest = string_nearest(wanted, (const char *const *)known->items, known->count);
    Text all = {0};
    strings_join(known, ", ", &all);
    if (known->count == 0)
        error_set(error, ERROR_USAGE, "the toolkit at %s has no platform_config/*.ini; " ADVICE,
                  toolkit->root);
    else if (nearest)
        error_set(error, ERROR_USAGE, "the toolkit knows no chip \"%.60s\"; did you mean -v %s?",
                  wanted, nearest);
    else
        error_set(error, ERROR_USAGE, "the toolkit knows no chip \"%.60s\"; -v takes host or: %s",
                  wanted, all.bytes);
    text_free(&all);
}

static bool find_chip(Toolkit *toolkit, const char *wanted, Error *error) {
    const char *home = environment_value("ASCEND_HOME_PATH");
    Strings known = {0};
    bool ok = read_platform_files(toolkit, toolkit->root, wanted, &known, error);
    // A private copy of the operator tree has no toolkit above it.
    if (ok && known.count == 0 && home) {
        free(toolkit->root);
        toolkit->root = path_absolute(home);
        ok = read_platform_files(toolkit, toolkit->root, wanted, &known, error);
    }
    if (ok && !toolkit->chip)
        refuse_chip(toolkit, wanted, &known, error);
    strings_free(&known);
    if (!toolkit->chip)
        return false;
    for (char *at = toolkit->soc; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    // It becomes the name of a folder.
    return (*toolkit->soc && !strpbrk(toolkit->soc, "/.")) ||
           error_set(error, ERROR_USAGE, "%s: bad Short_SoC_version", toolkit->chip_file);
}

bool toolkit_find(Toolkit *toolkit, const char *chip, Error *error) {
    *toolkit = (Toolkit){0};
    if (!find_folders(toolkit, error))
        return false;
    toolkit->opc = program_find("opc");
    if (!toolkit->opc)
        return error_set(error, ERROR_USAGE,
                         "the toolkit's compiler, opc, is not on PATH; " ADVICE);
    return find_chip(toolkit, chip, error) && read_version(toolkit, error);
}

void toolkit_free(Toolkit *toolkit) {
    free(toolkit->root);
    free(toolkit->opp);
    free(toolkit->opc);
    free(toolkit->chip);
    free(toolkit->soc);
    free(toolkit->chip_file);
    free(toolkit->version);
    free(toolkit->version_line);
}

char *toolkit_portable_path(const Toolkit *toolkit, const char *path) {
    const char *roots[] = {toolkit->root, environment_value("ASCEND_HOME_PATH")};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        if (!roots[i] || !string_starts_with(path, roots[i]))
            continue;
        const char *rest = path + strlen(roots[i]);
        if (*rest == '/' || *rest == '\0')
            return string_format("<toolkit>%s", rest);
    }
    return string_copy(path);
}
