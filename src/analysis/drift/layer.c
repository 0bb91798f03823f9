#include "analysis/drift/layer.h"

#include "base/file.h"
#include "call/key_fields.h"

#include <string.h>
#include <strings.h>

void stack_add_entry(Stack *stack, BaselineEntry entry) {
    Baseline *baseline = stack->baseline;
    Arena *arena = &baseline->arena;
    size_t length = key_fields(entry.key).type.size;
    entry.type = memcpy(arena_allocate(arena, length + 1, 1), entry.key, length);
    entry.key = arena_string(arena, entry.key);
    entry.platform = arena_string(arena, entry.platform);
    entry.name = arena_string(arena, entry.name);
    entry.soc = arena_string(arena, entry.soc);
    entry.rank = baseline->entries.count;
    ARRAY_PUSH(&baseline->entries, entry);
}

static bool is_host(const Source *source) {
    return backend_soc_matching(source->soc) == MATCH_KEY_TEXT;
}

// Only our own packages say which chip of a family they were built for.
static const char *device_of(const Source *source) {
    if (source->manifest && *source->manifest->device)
        return source->manifest->device;
    return source->soc;
}

static bool is_for_chip(const Source *source, const char *chip) {
    if (!chip || strcasecmp(chip, source->soc) == 0)
        return true;
    if (!backend_soc_serves(source->soc, chip))
        return false;
    const char *device = device_of(source);
    return is_host(source) || device == source->soc || strcasecmp(device, chip) == 0;
}

// Why none of its kernels can run, or NULL. A .run file may be meant for another processor.
static const char *foreign_fault(const Stack *stack, const Source *source) {
    if (!is_for_chip(source, stack->options->chip))
        return "its kernel is for another chip";
    if (source->root && is_host(source) && !backend_soc_serves(source->soc, "host"))
        return "this processor cannot run its kernel";
    return NULL;
}

void stack_add_kernel(Stack *stack, const Source *source, const IndexEntry *indexed,
                      KernelState state) {
    BaselineEntry entry = {.key = indexed->key,
                           .platform = indexed->platform,
                           .name = path_name(indexed->path),
                           .matching = backend_soc_matching(source->soc),
                           .fault = foreign_fault(stack, source),
                           .soc = source->soc};
    if (is_host(source))
        entry.origins = state.origins ? state.origins : "";

    if (entry.fault) {
        entry.kind = ENTRY_FOREIGN;
    } else if (state.gone) {
        // An install keeps such an entry out of the index; in a tree, it is there already.
        entry.kind = source->root ? ENTRY_KERNEL : ENTRY_FAILED;
        entry.fault = "its kernel's file is gone";
    } else if (state.empty) {
        entry.fault = "its kernel's file is empty";
    }
    stack_add_entry(stack, entry);
}

static void add_left_out(Stack *stack, const Source *source, const LeftOut *call) {
    static const struct {
        const char *outcome;
        EntryKind kind;
        const char *fault;
    } fates[] = {
        {"failed", ENTRY_FAILED, "failed to build"},
        {"invalid", ENTRY_FAILED, "invalid: its shapes or dtypes disagree"},
        {"unsupported", ENTRY_FAILED, "unsupported"},
        {"conflict", ENTRY_FAILED, "conflict: another call has its key"},
        {"cold", ENTRY_COLD, "cold: left out by --hot"},
        {"excluded", ENTRY_EXCLUDED, "excluded"},
        {"skipped", ENTRY_DEFERRED, "skipped by the build, for a base package that is not there"},
    };
    BaselineEntry entry = {.key = call->key,
                           .platform = call->platform,
                           .name = "",
                           .matching = backend_soc_matching(source->soc),
                           .kind = ENTRY_FAILED,
                           .fault = "left out of the package",
                           .soc = source->soc};
    for (size_t i = 0; i < COUNT_OF(fates); i++) {
        if (string_equal(call->outcome, fates[i].outcome)) {
            entry.kind = fates[i].kind;
            entry.fault = fates[i].fault;
        }
    }
    stack_add_entry(stack, entry);
}

// A host kernel needs nothing of the compiler that built it.
static void check_toolkit(Baseline *baseline, const Source *source) {
    if (is_host(source))
        return;

    const char *built = source->manifest ? source->manifest->toolkit : "";
    char *here = backend_toolkit_version(source->root);
    if (!*built || string_equal(built, "unknown"))
        strings_format(&baseline->unknown_toolkits, "%s does not say which toolkit built it",
                       source->label);
    else if (!here)
        strings_format(&baseline->unknown_toolkits,
                       "%s was built with toolkit %s, and no toolkit here states its version",
                       source->label, built);
    else if (!string_equal(built, here))
        strings_format(&baseline->other_toolkits,
                       "%s was built with toolkit %s, but the one here is %s", source->label, built,
                       here);
    free(here);
}

// A processor runs several levels, so those count as one chip.
static void add_chip(Baseline *baseline, const Source *source) {
    const char *chip = is_host(source) ? "host" : device_of(source);
    if (!strings_contain(&baseline->chips, chip))
        strings_add(&baseline->chips, chip);
}

void stack_add_source(Stack *stack, const Source *source) {
    Baseline *baseline = stack->baseline;
    const char *chip = stack->options->chip;
    if (!is_for_chip(source, chip)) {
        strings_format(&baseline->warnings, "%s is for %s (%s), and serves nothing on %.60s",
                       source->label, source->soc, device_of(source), chip);
        return;
    }
    if (foreign_fault(stack, source)) {
        strings_format(&baseline->warnings, "%s is for %s, which this processor cannot run",
                       source->label, source->soc);
        return;
    }

    add_chip(baseline, source);
    check_toolkit(baseline, source);
    const Manifest *manifest = source->manifest;
    for (size_t i = 0; manifest && i < manifest->left_out.count; i++)
        add_left_out(stack, source, &manifest->left_out.items[i]);
    for (size_t i = 0; manifest && i < manifest->excluded_types.count; i++)
        strings_add(&baseline->excluded_types, manifest->excluded_types.items[i]);
}

bool stack_replaces(const Stack *stack, const char *name, const char *soc) {
    char *place = path_join(name, soc);
    bool replaces = strings_contain(&stack->replacing, place);
    free(place);
    return replaces;
}

void stack_warn_of_unusable(Stack *stack, const Index *index, const char *path) {
    if (index->unusable_count > 0)
        strings_format(&stack->baseline->warnings,
                       "%s: %zu of the index's entries lack a field, and serve nothing", path,
                       index->unusable_count);
}

char *description_path(const char *object) {
    size_t stem = strlen(object) - (string_ends_with(object, ".o") ? strlen(".o") : 0);
    return string_format("%.*s.json", (int)stem, object);
}

const char *stack_read_origins(Stack *stack, const Text *description) {
    if (!strstr(text_string(description), "\"origins\""))
        return NULL;

    Error ignored;
    cJSON *json = json_parse(description->bytes, description->size, &ignored);
    const char *origins = json_string_member(json, "origins");
    if (origins)
        origins = arena_string(&stack->baseline->arena, origins);
    cJSON_Delete(json);
    return origins;
}
