#include "analysis/drift/baseline.h"

#include "analysis/drift/layer.h"
#include "base/file.h"
#include "call/key.h"
#include "driver/scan.h"
#include "formats/installed.h"

#include <string.h>

static bool stack_add_dumps(Stack *stack, const char *path, Error *error) {
    Baseline *baseline = stack->baseline;
    Strings roots = {0};
    Scan scan;
    Text key = {0}, platform = {0};
    Error ignored;
    strings_add(&roots, path);
    bool ok = scan_run(&scan, &roots, stack->options->threads, error);
    for (size_t i = 0; ok && i < scan.calls.count; i++) {
        const ScanCall *source = scan.calls.items[i];
        if (source->notes.tune_only || !key_write(&source->call, 0, &key, &ignored))
            continue;
        text_truncate(&platform, 0);
        key_add_platform(&source->call, false, &platform);
        stack_add_entry(stack, (BaselineEntry){NULL, key.bytes, text_string(&platform),
                                               source->paths[0], .serves_twin = true, .soc = ""});
    }
    for (size_t i = 0; i < scan.problems.count; i++)
        strings_add(&baseline->warnings, scan.problems.items[i]);
    if (ok && scan.file_count == 0)
        strings_format(&baseline->warnings, "%s has neither dumps nor installed packages", path);
    strings_format(&baseline->unknown_toolkits, "the dumps in %s state no toolkit", path);
    text_free(&platform);
    text_free(&key);
    scan_free(&scan);
    strings_free(&roots);
    return ok;
}

// The `ai_core` that a folder is or holds; NULL if it is no part of an installed tree.
static char *find_core(const char *folder) {
    static const char *const signs[][2] = {{"static_kernel", INSTALLED_CORE},
                                           {"ai_core/config", "ai_core"},
                                           {"config.ini", "."},
                                           {"version.info", INSTALLED_CORE}};
    char *core = NULL;
    for (size_t i = 0; !core && i < COUNT_OF(signs); i++) {
        char *sign = path_join(folder, signs[i][0]);
        core = file_exists(sign) ? path_join(folder, signs[i][1]) : NULL;
        free(sign);
    }
    return core;
}

// Sets `kind` to what the layer turns out to be.
static bool add_layer(Stack *stack, const char *path, const char **kind, Error *error) {
    *kind = "package";
    if (!file_exists(path))
        return error_set(error, ERROR_USAGE,
                         "there is no %s; name a .run file, an install root or a folder of dumps",
                         path);
    if (!folder_exists(path) && !string_ends_with(path, ".json"))
        return stack_add_package(stack, path, error);

    char *core = find_core(path);
    *kind = core ? "installed tree" : "dumps";
    bool ok = core ? stack_add_tree(stack, core, error) : stack_add_dumps(stack, path, error);
    free(core);
    return ok;
}

static bool add_layers(Stack *stack, const Strings *paths, Error *error) {
    Baseline *baseline = stack->baseline;
    const char **kinds = memory_allocate(paths->count, sizeof *kinds);
    bool ok = true;
    for (size_t i = paths->count; ok && i-- > 0;)
        ok = add_layer(stack, paths->items[i], &kinds[i], error);

    Text text = {0};
    for (size_t i = 0; ok && i < paths->count; i++)
        text_format(&text, "%sthe %s %s", i > 0 ? ", then " : "", kinds[i], paths->items[i]);
    baseline->description = arena_string(&baseline->arena, text_string(&text));
    text_truncate(&text, 0);
    strings_join(paths, ", ", &text);
    baseline->path = arena_string(&baseline->arena, text_string(&text));
    text_free(&text);
    free(kinds);
    return ok;
}

static bool add_default_tree(Stack *stack, Error *error) {
    Baseline *baseline = stack->baseline;
    char *core = installed_core(stack->options->install_path);
    char *description = string_format("the installed tree %s", core);
    baseline->path = arena_string(&baseline->arena, core);
    baseline->description = arena_string(&baseline->arena, description);
    free(description);
    free(core);
    return stack_add_tree(stack, baseline->path, error);
}

// Our runtime tries the highest level first, whenever that was installed.
static int by_level_then_rank(const void *left, const void *right) {
    const BaselineEntry *a = left, *b = right;
    int order = strcmp(b->soc, a->soc);
    return order ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

static bool has_kernel_of(const Baseline *baseline, const char *type) {
    for (size_t i = 0; i < baseline->entries.count; i++) {
        const BaselineEntry *entry = &baseline->entries.items[i];
        if (entry->kind == ENTRY_KERNEL && string_equal(entry->type, type))
            return true;
    }
    return false;
}

// A type that one package excludes can still drift from another's kernels.
static void settle_exclusions(Baseline *baseline) {
    Strings stated = baseline->excluded_types;
    baseline->excluded_types = (Strings){0};
    for (size_t i = 0; i < stated.count; i++)
        if (!has_kernel_of(baseline, stated.items[i]))
            strings_add(&baseline->excluded_types, stated.items[i]);
    strings_free(&stated);
}

// Only now is the chip known, since a package may name it.
static void drop_skipped_dumps(Baseline *baseline) {
    size_t kept = 0;
    for (size_t i = 0; i < baseline->entries.count; i++) {
        BaselineEntry entry = baseline->entries.items[i];
        if (!entry.serves_twin || !backend_skips_type(baseline->chip, entry.type))
            baseline->entries.items[kept++] = entry;
    }
    baseline->entries.count = kept;
}

bool baseline_load(Baseline *baseline, const BaselineOptions *options, Error *error) {
    *baseline = (Baseline){0};
    bool named = options->paths->count > 0;
    if (named && options->install_path)
        return error_set(error, ERROR_USAGE, "name either a baseline or --install-path, not both");

    Stack stack = {baseline, options};
    bool ok = named ? add_layers(&stack, options->paths, error) : add_default_tree(&stack, error);
    strings_free(&stack.replacing);
    baseline->chip = options->chip;
    if (!baseline->chip && baseline->chips.count == 1)
        baseline->chip = baseline->chips.items[0];
    drop_skipped_dumps(baseline);
    ARRAY_SORT(&baseline->entries, by_level_then_rank);
    settle_exclusions(baseline);
    return ok;
}

void baseline_free(Baseline *baseline) {
    free(baseline->entries.items);
    strings_free(&baseline->excluded_types);
    strings_free(&baseline->chips);
    strings_free(&baseline->warnings);
    strings_free(&baseline->other_toolkits);
    strings_free(&baseline->unknown_toolkits);
    arena_free(&baseline->arena);
}
