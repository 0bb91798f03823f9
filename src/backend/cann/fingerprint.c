#include "backend/cann/fingerprint.h"

#include "backend/cann/variables.h"
#include "base/file.h"
#include "base/process.h"
#include "cache/environment.h"
#include "cache/mentions.h"

#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define COMPILER_PACKAGES                                                                   \
    "opc_tool asc_opc_tool asc_op_compile_base tbe te te_fusion tvm impl sitecustomize.py " \
    "usercustomize.py"

typedef struct {
    Fingerprint *fingerprint;
    const Toolkit *toolkit;
    Strings covered; // the real path of each tree that is in the key whole
} Sources;

// Python's own caches change as it runs, and tbe/kernel holds gigabytes of finished dynamic
// kernels.
static bool holds_sources(const char *folder) {
    return !string_ends_with(folder, "/__pycache__") && !string_ends_with(folder, "/tbe/kernel");
}

static bool is_library(const char *name) {
    return string_ends_with(name, ".so") || strstr(name, ".so.");
}

// A toolkit reaches one folder by many links, and reading it once is enough. If the path lies in a
// tree that is covered, this adds only its place there.
static bool add_if_covered(Sources *sources, const char *label, const char *real) {
    for (size_t i = 0; i < sources->covered.count; i++) {
        const char *tree = sources->covered.items[i];
        size_t length = strlen(tree);
        if (!string_starts_with(real, tree) || (real[length] != '/' && real[length] != '\0'))
            continue;
        char *place = string_format("tree %zu%s", i, real + length);
        fingerprint_add_text(sources->fingerprint, label, place);
        free(place);
        return true;
    }
    return false;
}

// `path` may be NULL.
static void add_tree(Sources *sources, const char *label, const char *path) {
    char *real = path ? realpath(path, NULL) : NULL;
    if (real && !add_if_covered(sources, label, real)) {
        size_t parts = sources->fingerprint->parts.count;
        fingerprint_add_filtered(sources->fingerprint, label, real,
                                 (FileFilter){.enters = holds_sources, .is_code = true});
        if (sources->fingerprint->parts.count > parts)
            strings_add(&sources->covered, real);
    }
    free(real);
}

// `names` has spaces between them.
static void add_below(Sources *sources, const char *label, const char *folder, const char *names) {
    Strings list = {0};
    strings_split(&list, names, " ");
    for (size_t i = 0; i < list.count; i++) {
        char *path = path_join(folder, list.items[i]), *name = path_join(label, list.items[i]);
        add_tree(sources, name, path);
        free(name);
        free(path);
    }
    strings_free(&list);
}

static void add_toolkit(Sources *sources) {
    const Toolkit *toolkit = sources->toolkit;
    struct utsname system;
    uname(&system);
    char *native = string_format("%s-linux", system.machine);
    add_below(sources, "toolkit", toolkit->root, native);
    add_below(sources, "toolkit", toolkit->root,
              "compiler include lib64 python share/info tools/bisheng_compiler "
              "tools/ccec_compiler");
    free(native);
}

static void add_operators(Sources *sources) {
    const char *parts = "version.info vendors built-in include lib64";
    add_below(sources, "opp", sources->toolkit->opp, parts);

    const char *home = environment_value("ASCEND_HOME_PATH");
    char *latest = path_join(home ? home : sources->toolkit->root, "opp_latest");
    add_below(sources, "opp_latest", latest, parts);
    free(latest);
}

// opc finds the headers of Ascend C from the real path of the compiler.
static void add_headers(Sources *sources, const char *label, const char *compiler) {
    char *real = compiler ? realpath(compiler, NULL) : NULL;
    if (!real)
        return;
    char *folder = folder_exists(real) ? string_copy(real) : path_parent(real);
    add_below(sources, label, folder,
              "bisheng ld.lld ../lib/clang ../include ../tikcpp ../asc ../ascendc ../../include "
              "../../tikcpp ../../asc ../../ascendc");
    free(folder);
    free(real);
}

static void add_compiler(Sources *sources, const char *name) {
    char *path = program_find(name);
    add_tree(sources, name, path);
    add_headers(sources, name, path);
    free(path);
}

static void add_python(Sources *sources) {
    Strings words = {0};
    if (environment_value("HI_PYTHON"))
        strings_split(&words, environment_value("HI_PYTHON"), " \t");
    fingerprint_add_program(sources->fingerprint, words.count > 0 ? words.items[0] : "python3");
    strings_free(&words);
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

// Of all that Python could import, these are the compiler and the operators.
static void add_packages(Sources *sources, const char *variable, const char *folder) {
    add_below(sources, variable, folder, COMPILER_PACKAGES);
}

static bool holds_imported_module(const Fingerprint *fingerprint, const char *folder) {
    Strings names = {0}, keyed = {0};
    Error ignored;
    strings_split(&keyed, COMPILER_PACKAGES, " ");
    folder_list(folder, &names, &ignored);

    bool holds = false;
    for (size_t i = 0; i < names.count && !holds; i++) {
        char *name = names.items[i], *suffix = strchrnul(name, '.');
        if (strings_contain(&keyed, name))
            continue;
        if (*suffix && !string_starts_with(suffix, ".py") && !is_library(suffix))
            continue;
        *suffix = '\0';
        holds = fingerprint->mentions_failed || mentions_have_module(&fingerprint->mentions, name);
    }
    strings_free(&keyed);
    strings_free(&names);
    return holds;
}

// An archive, or a folder with some other package that the toolkit imports, counts by its name.
static void add_other_packages(Sources *sources, const char *variable, const char *path) {
    if (sources->fingerprint->stamping || access(path, F_OK) != 0)
        return;
    if (folder_exists(path) && !holds_imported_module(sources->fingerprint, path))
        return;

    char *portable = toolkit_portable_path(sources->toolkit, path);
    fingerprint_add_text(sources->fingerprint, variable, portable);
    free(portable);
}

// A compile needs no device, and the driver differs between nodes.
static void add_libraries(Sources *sources, const char *variable, const char *folder) {
    char *real = realpath(folder, NULL);
    if (real && !strstr(real, "/driver/lib64") && !add_if_covered(sources, variable, real))
        fingerprint_add_filtered(sources->fingerprint, variable, real,
                                 (FileFilter){is_library, fingerprint_enters_none, true});
    free(real);
}

static const struct {
    const char *variable;
    void (*add)(Sources *sources, const char *variable, const char *path);
} search_paths[] = {
    {"ASCEND_CUSTOM_OPP_PATH", add_tree}, {"BUILD_KERNEL_SRC", add_tree},
    {"BISHENG_REAL_PATH", add_headers},   {"PYTHONPATH", add_packages},
    {"LD_LIBRARY_PATH", add_libraries},   {"TVM_LIBRARY_PATH", add_libraries},
    {"LD_PRELOAD", add_libraries},        {"PYTHONPATH", add_other_packages},
};

static void add_search_paths(Sources *sources) {
    for (size_t i = 0; i < COUNT_OF(search_paths); i++) {
        const char *variable = search_paths[i].variable, *value = environment_value(variable);
        if (environment_ignores(sources->fingerprint, variable))
            continue;

        Strings paths = {0}, seen = {0};
        strings_split(&paths, value ? value : "", ":");
        for (size_t at = 0; at < paths.count; at++) {
            // Sourcing set_env.sh twice repeats its folders.
            if (strings_contain(&seen, paths.items[at]))
                continue;
            strings_add(&seen, paths.items[at]);
            search_paths[i].add(sources, variable, paths.items[at]);
        }
        strings_free(&seen);
        strings_free(&paths);
    }
}

void sources_add(Fingerprint *fingerprint, const Toolkit *toolkit, bool tuning) {
    Sources sources = {fingerprint, toolkit};
    add_toolkit(&sources);
    add_operators(&sources);
    fingerprint_add_program(fingerprint, tuning ? "aoe" : "opc");
    add_compiler(&sources, "ccec");
    add_compiler(&sources, "bisheng");
    add_python(&sources);
    if (!tuning)
        add_bank(fingerprint);
    add_search_paths(&sources);
    variables_add(fingerprint, toolkit);
    strings_free(&sources.covered);
}
