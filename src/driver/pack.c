#include "driver/pack.h"

#include "base/interrupt.h"
#include "package/manifest.h"
#include "package/writer.h"

typedef struct {
    const Build *build;
    const char *name, *soc;
    PackageWriter *writer;
    Index index;
    Text bytes; // of the member in hand
    Error *error;
} Packer;

// Takes `member`.
static bool add_member(Packer *packer, char *member) {
    bool ok = interrupt_check(packer->error) &&
              package_add(packer->writer, member, text_string(&packer->bytes), packer->bytes.size,
                          packer->error);
    text_truncate(&packer->bytes, 0);
    free(member);
    return ok;
}

static char *kernel_member(const Packer *packer, const Job *job, const char *suffix) {
    const char *folder = job->recipe.folder ? job->recipe.folder : job->request.call->type;
    return string_format("%s/%s/%s%s", packer->soc, folder, job->recipe.name, suffix);
}

static bool add_files(Packer *packer, const Job *job) {
    const Spool *spool = &packer->build->spool;
    return spool_get(spool, job->object, &packer->bytes, packer->error) &&
           add_member(packer, kernel_member(packer, job, ".o")) &&
           spool_get(spool, job->description, &packer->bytes, packer->error) &&
           add_member(packer, kernel_member(packer, job, ".json"));
}

// Returns what all of the job's entries have in common, or NULL.
static IndexEntry *add_kernel(Packer *packer, const Job *job) {
    if (!add_files(packer, job))
        return NULL;

    Arena *arena = &packer->index.arena;
    IndexEntry entry = {job->request.call->type, .launch = job->launch};
    char *member = kernel_member(packer, job, ".o");
    char *path = string_format("%s/%s", packer->name, member);
    entry.path = arena_string(arena, path);
    free(path);
    free(member);
    return arena_copy(arena, &entry, sizeof entry);
}

static Integers value_dependent_inputs(const Call *call, Arena *arena) {
    int64_t indexes[CALL_MOST_TENSORS];
    size_t count = 0;
    for (const Slot *slot = call->slots; slot < call->slots + call->input_count; slot++)
        if (slot->count > 0 && slot->tensors->value_depend)
            indexes[count++] = slot->tensors->index;
    return (Integers){arena_copy(arena, indexes, count * sizeof *indexes), count};
}

static void add_entry(Packer *packer, const Item *item, IndexEntry entry) {
    entry.key = item->key;
    entry.platform = item->platform;
    entry.value_dependent = value_dependent_inputs(&item->source->call, &packer->index.arena);
    ARRAY_PUSH(&packer->index.entries, entry);
    for (size_t i = 0; i < KEY_ENGINE_COUNT; i++) {
        entry.key = item->second_keys[i];
        if (entry.key)
            ARRAY_PUSH(&packer->index.entries, entry);
    }
}

static bool add_kernels(Packer *packer) {
    const Plan *plan = packer->build->plan;
    Map packed = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < plan->items.count; i++) {
        const Item *item = &plan->items.items[i];
        if (!outcome_is_built(item_outcome(item)))
            continue;
        void **shared = map_place(&packed, &item->job, sizeof item->job);
        if (!*shared)
            *shared = add_kernel(packer, item->job);
        ok = *shared;
        if (ok)
            add_entry(packer, item, *(const IndexEntry *)*shared);
    }
    map_free(&packed);
    return ok;
}

static bool add_index(Packer *packer) {
    index_sort(&packer->index);
    index_write(&packer->index, &packer->bytes);
    return add_member(packer, string_format("config/%s/" INDEX_FILE, packer->soc));
}

static bool add_dumps(Packer *packer) {
    const Scan *scan = packer->build->plan->scan;
    for (size_t i = 0; i < scan->calls.count; i++) {
        const ScanCall *source = scan->calls.items[i];
        dump_write(&source->call, &(DumpNotes){source->notes.tune_only}, &packer->bytes);
        if (!add_member(packer,
                        string_format("config/%s/shape_info/%s_%.32s.json", packer->soc,
                                      source->call.type, digest_hex(&source->identity).text)))
            return false;
    }
    return true;
}

static bool add_listing(Packer *packer, const RebuiltKernels *kernels) {
    const Backend *backend = packer->build->backend;
    cJSON *files = backend->rebuilder->list(backend, kernels, packer->error);
    if (!files)
        return false;

    bool ok = true;
    for (const cJSON *file = files->child; ok && file; file = file->next) {
        json_write_tree(&(JsonWriter){&packer->bytes}, NULL, file);
        ok = add_member(packer, string_format("config/%s/%s", packer->soc, file->string));
    }
    cJSON_Delete(files);
    return ok;
}

static bool add_rebuilt(Packer *packer) {
    const Plan *plan = packer->build->plan;
    RebuiltKernels kernels = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < plan->jobs.count; i++) {
        const Job *job = plan->jobs.items[i];
        char *member = kernel_member(packer, job, ".o");
        const char *path = arena_string(&packer->index.arena, member);
        free(member);
        ARRAY_PUSH(&kernels, (RebuiltKernel){job->request.installed, path, job->launch});
        ok = add_files(packer, job);
    }

    ok = ok && add_listing(packer, &kernels);
    free(kernels.items);
    return ok;
}

// No reasons: they quote paths, and the package would not be reproducible.
static void note_omissions(const Plan *plan, Manifest *manifest) {
    for (size_t i = 0; i < plan->items.count; i++) {
        const Item *item = &plan->items.items[i];
        Outcome outcome = item_outcome(item);
        if (item->key && !outcome_is_built(outcome) && outcome != OUTCOME_DUPLICATE)
            ARRAY_PUSH(&manifest->left_out,
                       (LeftOut){item->key, item->platform, outcome_name(outcome)});
    }
    const Strings *excluded = plan->options.excluded_types;
    for (size_t i = 0; i < excluded->count; i++)
        if (!strings_contain(&manifest->excluded_types, excluded->items[i]))
            strings_add(&manifest->excluded_types, excluded->items[i]);
    strings_sort(&manifest->excluded_types);
}

static bool add_manifest(Packer *packer) {
    const Backend *backend = packer->build->backend;
    Manifest manifest = {.kind = backend->rebuilder ? "debug" : "static",
                         .backend = backend->name,
                         .soc = backend->soc,
                         .device = backend->device,
                         .toolkit = backend->toolkit,
                         .mode = backend->mode};
    if (!backend->rebuilder)
        note_omissions(packer->build->plan, &manifest);
    manifest_write(&manifest, &packer->bytes);
    manifest_free(&manifest);
    return add_member(packer, string_copy(MANIFEST_FILE));
}

bool pack_write(const Build *build, const Destination *destination, Error *error) {
    const Backend *backend = build->backend;
    Packer packer = {build, destination->name, backend->soc, .error = error};
    PackageKind kind = backend->rebuilder ? PACKAGE_DEBUG : PACKAGE_STATIC;
    packer.writer = package_begin(destination->path, kind, backend->version_line, error);
    if (!packer.writer)
        return false;

    bool ok = add_manifest(&packer);
    if (backend->rebuilder)
        ok = ok && add_rebuilt(&packer);
    else
        ok = ok && add_kernels(&packer) && add_index(&packer) && add_dumps(&packer);
    if (ok)
        ok = package_finish(packer.writer, destination->signing_key, error);
    else
        package_abandon(packer.writer);
    index_free(&packer.index);
    text_free(&packer.bytes);
    return ok;
}
