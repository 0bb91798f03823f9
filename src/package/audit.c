#include "package/audit.h"

#include "call/key.h"
#include "formats/dump/dump.h"

#include <string.h>

typedef struct {
    const char *path;
    bool has_key, is_accounted_for;
} Dump;

// One of the dumps that give a key.
typedef struct Source {
    Dump *dump;
    KeyPlatform platform;
    struct Source *next;
} Source;

typedef struct {
    const char *path;
    const PackageContents *contents;
    AuditFaults *faults;
    Map sources;  // by a key's bytes
    Map launches; // by a description's path
    Map indexed;  // the paths of the objects that the index names
    ARRAY(Dump *) dumps;
    Strings dump_errors;
    cJSON *debug_index;
    Text key, bytes;
    Arena arena;
} Audit;

void faults_add(AuditFaults *faults, const char *format, ...) {
    if (faults->count++ >= FAULTS_MOST_KEPT)
        return;
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    strings_add(&faults->messages, text_string(&text));
    text_free(&text);
}

#define FAULT(audit, format, ...) \
    faults_add((audit)->faults, "%s: " format, (audit)->path, __VA_ARGS__)

static void add_source(Audit *audit, Dump *dump, const Call *call, unsigned spelling) {
    Error ignored;
    if (!key_write(call, spelling, &audit->key, &ignored))
        return;
    dump->has_key = true;
    key_bytes(audit->key.bytes, &audit->bytes);
    void **place = map_place(&audit->sources, audit->bytes.bytes, audit->bytes.size);
    Source source = {dump, key_platform_of(call), *place};
    if (!source.next || source.next->dump != dump)
        *place = arena_copy(&audit->arena, &source, sizeof source);
}

// Every key that some build could give the call: the package does not record the options.
static void add_spellings(Audit *audit, Dump *dump, const Call *call, unsigned base) {
    add_source(audit, dump, call, base);
    for (size_t i = 0; i < KEY_ENGINE_COUNT; i++) {
        unsigned spelling = base | key_engine_spellings[i];
        add_source(audit, dump, call, spelling);
        // Stored packages can have second keys without this rule.
        if (spelling & KEY_OPTIONAL_PLACES && call_tensor_count(call) != call_slot_count(call))
            add_source(audit, dump, call, spelling & ~(unsigned)KEY_OPTIONAL_PLACES);
    }
}

static void add_sources(Audit *audit, Dump *dump, const Call *call) {
    for (int deterministic = 0; deterministic < 2; deterministic++) {
        Call twin = call_twin(call, deterministic);
        // No dump states the level of the other twin.
        twin.has_deterministic_level &= twin.deterministic == call->deterministic;
        add_spellings(audit, dump, &twin, 0);
        if (call->pcie_through)
            add_spellings(audit, dump, &twin, KEY_PCIE_THROUGH);
        // The vendor's tool of CANN 8.1 knows nothing of strides. Our manifest is read first.
        if (!audit->contents->has_manifest)
            add_source(audit, dump, &twin, KEY_NO_STRIDES);
    }
}

static void read_dump(Audit *audit, const PackageFile *file, const Text *bytes) {
    Call call;
    Error error = {.message = "too large for a dump"};
    if (bytes->size > DUMP_LARGEST || !dump_parse(bytes->bytes, bytes->size, &call, NULL, &error)) {
        strings_format(&audit->dump_errors, "%s: %s", file->path, error.message);
        return;
    }
    Dump *dump = arena_copy(&audit->arena, &(Dump){file->path}, sizeof *dump);
    ARRAY_PUSH(&audit->dumps, dump);
    add_sources(audit, dump, &call);
    call_free(&call);
}

static void read_description(Audit *audit, const PackageFile *file, const Text *bytes) {
    KernelLaunch launch;
    Error error;
    if (kernel_launch_parse(bytes->bytes, bytes->size, &audit->arena, &launch, &error))
        *map_place(&audit->launches, file->path, strlen(file->path)) =
            arena_copy(&audit->arena, &launch, sizeof launch);
    else
        FAULT(audit, "%s: %s", file->path, error.message);
}

// A dynamic kernel has no fixed launch, so no more is asked of its description than to be JSON.
static void read_debug_json(Audit *audit, const PackageFile *file, const Text *bytes) {
    Error error;
    cJSON *json = json_parse(bytes->bytes, bytes->size, &error);
    if (!json)
        FAULT(audit, "%s: %s", file->path, error.message);
    if (file->role == ROLE_INDEX)
        audit->debug_index = json;
    else
        cJSON_Delete(json);
}

static void read_file(void *context, const PackageContents *contents, const PackageFile *file,
                      const Text *bytes) {
    if (file->role == ROLE_OBJECT)
        return;
    if (contents->is_debug)
        read_debug_json(context, file, bytes);
    else if (file->role == ROLE_DUMP)
        read_dump(context, file, bytes);
    else
        read_description(context, file, bytes);
}

// The path of an object's description, or the reverse. It lasts until the next call.
static const char *partner_of(Audit *audit, const PackageFile *file) {
    text_truncate(&audit->key, 0);
    text_append(&audit->key, file->path, (size_t)(strrchr(file->path, '.') - file->path));
    text_add(&audit->key, file->role == ROLE_OBJECT ? ".json" : ".o");
    return audit->key.bytes;
}

static const char *launch_difference(const KernelLaunch *a, const KernelLaunch *b) {
    if (!string_equal(a->symbol, b->symbol))
        return "kernelName";
    if (a->block_count != b->block_count)
        return "blockDim";
    if (a->core_type != b->core_type)
        return "coreType";
    return integers_equal(a->workspace, b->workspace) ? NULL : "workspace";
}

static void check_entry_kernel(Audit *audit, const IndexEntry *entry) {
    const PackageFile *object = package_contents_find(audit->contents, entry->path);
    if (!object || object->role != ROLE_OBJECT) {
        FAULT(audit, "the index names %s, which is no kernel of the package", entry->path);
        return;
    }
    *map_place(&audit->indexed, entry->path, strlen(entry->path)) = audit;
    const char *description = partner_of(audit, object);
    const KernelLaunch *launch = map_find(&audit->launches, description, strlen(description));
    const char *difference = launch ? launch_difference(launch, &entry->launch) : NULL;
    if (difference)
        FAULT(audit, "%s and the index disagree on %s", description, difference);
}

// Marks the dumps that give this key, and says whether one of them is for this platform.
static bool account_for(Audit *audit, const char *key, const char *platform) {
    bool found = false;
    key_bytes(key, &audit->bytes);
    Source *source = map_find(&audit->sources, text_string(&audit->bytes), audit->bytes.size);
    for (; source; source = source->next) {
        source->dump->is_accounted_for = true;
        found |= key_platforms_agree(source->platform, key_platform_parse(platform));
    }
    return found;
}

static void check_index(Audit *audit) {
    const Index *index = &audit->contents->index;
    if (index->unusable_count > 0)
        FAULT(audit, "the runtime would skip %zu of the index's entries, which lack a field",
              index->unusable_count);
    for (size_t i = 0; i < index->entries.count; i++) {
        const IndexEntry *entry = &index->entries.items[i];
        check_entry_kernel(audit, entry);
        if (!string_starts_with(entry->key, entry->type) || entry->key[strlen(entry->type)] != '/')
            FAULT(audit, "the index lists the key %.300s under %s", entry->key, entry->type);
        if (!account_for(audit, entry->key, entry->platform))
            FAULT(audit, "no dump gives the key %.300s%s", entry->key, entry->platform);
    }
}

// The rest of a debug package's index is the toolkit's, in a format that is not documented.
static void check_debug_index(Audit *audit) {
    const cJSON *type, *entry;
    cJSON_ArrayForEach (type, audit->debug_index) {
        const cJSON *entries = json_member(type, "staticList");
        cJSON_ArrayForEach (entry, entries) {
            const char *member = json_string_member(entry, "binPath");
            char *path = string_format("%s/%s", audit->contents->name, member ? member : "");
            if (!package_contents_find(audit->contents, path))
                FAULT(audit, "the index names %s, which is no kernel of the package", path);
            free(path);
        }
    }
}

static void check_kernel_file(Audit *audit, const PackageFile *file) {
    const char *partner = partner_of(audit, file);
    if (!package_contents_find(audit->contents, partner))
        FAULT(audit, "%s is missing", partner);
    if (file->role != ROLE_OBJECT)
        return;
    if (file->size == 0)
        FAULT(audit, "%s is empty", file->path);
    if (!audit->contents->is_debug && !map_find(&audit->indexed, file->path, strlen(file->path)))
        FAULT(audit, "%s is in no entry of the index", file->path);
}

static void check_files(Audit *audit) {
    const PackageContents *contents = audit->contents;
    for (size_t i = 0; i < contents->files.count; i++) {
        const PackageFile *file = contents->files.items[i];
        if (file->role == ROLE_OBJECT || file->role == ROLE_DESCRIPTION)
            check_kernel_file(audit, file);
        else if (file->role == ROLE_STRAY && contents->has_manifest)
            FAULT(audit, "%s lies outside the package's folder", file->path);
    }
    if (contents->totals[ROLE_OBJECT].count == 0)
        FAULT(audit, "%s holds no kernel", contents->name);
}

// Only for our packages: the vendor's keep broken dumps, and do not say which calls they left out.
static void check_dumps(Audit *audit) {
    const Manifest *manifest = &audit->contents->manifest;
    for (size_t i = 0; i < audit->dump_errors.count; i++)
        FAULT(audit, "%s", audit->dump_errors.items[i]);
    for (size_t i = 0; i < manifest->left_out.count; i++)
        account_for(audit, manifest->left_out.items[i].key, "");
    for (size_t i = 0; i < audit->dumps.count; i++) {
        const Dump *dump = audit->dumps.items[i];
        if (dump->has_key && !dump->is_accounted_for)
            FAULT(audit, "%s has no kernel, and is not listed as left out", dump->path);
    }
}

static void check_claim(Audit *audit, const char *claim, const char *stated, const char *found) {
    if (!string_equal(stated, found))
        FAULT(audit, "%s is \"%s\", but the archive's is \"%s\"", claim, stated, found);
}

static void check_claims(Audit *audit) {
    const PackageContents *contents = audit->contents;
    const Wrapper *wrapper = &contents->wrapper;
    const char *kind = contents->is_debug ? "debug" : "static";
    if (wrapper->checksum_kind == CHECKSUM_NONE)
        FAULT(audit, "%s", "its header states no checksum");
    if (contents->has_manifest) {
        check_claim(audit, "the manifest's kind", contents->manifest.kind, kind);
        check_claim(audit, "the manifest's soc", contents->manifest.soc, contents->soc);
    }
    if (wrapper->is_makeself)
        return;
    check_claim(audit, "the header's kind", wrapper->kind, kind);
    if (!contents->is_debug)
        check_claim(audit, "the header's name", wrapper->name, contents->name);
    if (!contents->has_manifest)
        FAULT(audit, "%s/" MANIFEST_FILE " is missing", contents->name);
}

static void audit_free(Audit *audit) {
    map_free(&audit->sources);
    map_free(&audit->launches);
    map_free(&audit->indexed);
    free(audit->dumps.items);
    strings_free(&audit->dump_errors);
    cJSON_Delete(audit->debug_index);
    text_free(&audit->key);
    text_free(&audit->bytes);
    arena_free(&audit->arena);
}

bool package_audit(PackageContents *contents, const char *path, AuditFaults *faults) {
    Audit audit = {path, contents, faults};
    Error error;
    bool is_read = package_contents_visit(contents, path, read_file, &audit, &error);
    if (is_read) {
        check_claims(&audit);
        check_index(&audit);
        check_files(&audit);
    } else {
        faults_add(faults, "%s", error.message);
    }
    if (is_read && contents->has_manifest)
        (contents->is_debug ? check_debug_index : check_dumps)(&audit);
    audit_free(&audit);
    return is_read;
}

bool package_audit_installed(PackageContents *contents, const char *core, const char *name,
                             const char *soc, AuditFaults *faults) {
    Audit audit = {core, contents, faults};
    Error error;
    bool is_read =
        package_contents_visit_installed(contents, core, name, soc, read_file, &audit, &error);
    if (is_read) {
        check_index(&audit);
        check_files(&audit);
    } else {
        faults_add(faults, "%s", error.message);
    }
    if (is_read && contents->has_manifest)
        check_dumps(&audit);
    audit_free(&audit);
    return is_read;
}
