#include "backend/cann/sources.h"

#include "base/file.h"
#include "base/process.h"

#include <string.h>
#include <unistd.h>

// Python's own caches change as it runs, and tbe/kernel holds gigabytes of finished dynamic
// kernels.
static bool holds_sources(const char *folder) {
    return !string_ends_with(folder, "/__pycache__") && !string_ends_with(folder, "/tbe/kernel");
}

static void add_below(Fingerprint *fingerprint, const char *folder, const char *name) {
    char *path = path_join(folder, name);
    fingerprint_add_files(fingerprint, name, path, holds_sources);
    free(path);
}

static Strings search_path(const char *variable) {
    Strings folders = {0};
    strings_split(&folders, environment_value(variable) ? environment_value(variable) : "", ":");
    return folders;
}

static void add_operators(Fingerprint *fingerprint, const Toolkit *toolkit) {
    Strings custom = search_path("ASCEND_CUSTOM_OPP_PATH");
    for (size_t i = 0; i < custom.count; i++) {
        char *label = string_format("custom %zu", i);
        fingerprint_add_files(fingerprint, label, custom.items[i], holds_sources);
        free(label);
    }
    strings_free(&custom);
    add_below(fingerprint, toolkit->opp, "vendors");
    add_below(fingerprint, toolkit->opp, "built-in");
}

static void add_bank(Fingerprint *fingerprint) {
    static const char *const places[][2] = {{"TUNE_BANK_PATH", "."},
                                            {"ASCEND_CACHE_PATH", "aoe_data"},
                                            {"HOME", "Ascend/latest/data/aoe/custom/op"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (environment_value(places[i][0])) {
            char *path = path_join(environment_value(places[i][0]), places[i][1]);
            fingerprint_add_files(fingerprint, "bank", path, NULL);
            free(path);
            return;
        }
    }
}

// What follows the toolkit's root, which differs between machines; NULL for a folder outside it.
static const char *within_toolkit(const Toolkit *toolkit, const char *folder) {
    const char *roots[] = {toolkit->root, environment_value("ASCEND_HOME_PATH")};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (roots[i] && string_starts_with(folder, roots[i]))
            return folder + strlen(roots[i]);
    return NULL;
}

// Of all that Python could import, these packages are the compiler and the operators.
static void add_search_path(Fingerprint *fingerprint, const Toolkit *toolkit,
                            const char *variable) {
    static const char *const packages[] = {"opc_tool", "tbe", "te", "impl"};
    Strings folders = search_path(variable), seen = {0};
    for (size_t i = 0; i < folders.count; i++) {
        const char *folder = folders.items[i], *within = within_toolkit(toolkit, folder);
        // Sourcing set_env.sh twice repeats its folders.
        if (strings_contain(&seen, folder))
            continue;
        strings_add(&seen, folder);
        fingerprint_add_text(fingerprint, variable, within ? within : folder);
        for (size_t j = 0; string_equal(variable, "PYTHONPATH") && j < COUNT_OF(packages); j++)
            add_below(fingerprint, folder, packages[j]);
    }
    strings_free(&seen);
    strings_free(&folders);
}

// No list of what opc reads is published, so its families of names are taken whole, less those
// that differ between the ranks of one job or only say where something is.
static bool can_reach_compiler(const char *name) {
    static const char *const families[] = {"ASCEND_", "ASCENDC_", "TBE_",      "TE_",
                                           "CCEC_",   "BISHENG_", "HI_PYTHON", "NPU_COLLECT_PATH"};
    static const char *const harmless[] = {"_DEVICE", "_LOG_", "_SLOG_",   "_RANK",
                                           "_PORT",   "_HOME", "_PARALLEL"};
    bool reaches = false;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        reaches |= string_starts_with(name, families[i]);
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        reaches &= !strstr(name, harmless[i]);
    return reaches && !(string_starts_with(name, "ASCEND_") && string_ends_with(name, "_PATH"));
}

static void add_variables(Fingerprint *fingerprint) {
    Strings names = {0};
    for (char **variable = environ; *variable; variable++)
        strings_format(&names, "%.*s", (int)strcspn(*variable, "="), *variable);
    strings_sort(&names);
    for (size_t i = 0; i < names.count; i++)
        if (can_reach_compiler(names.items[i]))
            fingerprint_add_text(fingerprint, names.items[i], environment_value(names.items[i]));
    strings_free(&names);
}

void sources_add(Fingerprint *fingerprint, const Toolkit *toolkit, bool tuning) {
    add_below(fingerprint, toolkit->opp, "version.info");
    fingerprint_add_files(fingerprint, "chip", toolkit->chip_file, NULL);
    fingerprint_add_program(fingerprint, tuning ? "aoe" : "opc");
    fingerprint_add_program(fingerprint, "ccec");
    fingerprint_add_program(fingerprint, "bisheng");
    add_operators(fingerprint, toolkit);
    if (!tuning)
        add_bank(fingerprint);
    add_search_path(fingerprint, toolkit, "PYTHONPATH");
    add_search_path(fingerprint, toolkit, "LD_LIBRARY_PATH");
    add_variables(fingerprint);
}
