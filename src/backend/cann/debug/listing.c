#include "backend/cann/debug/listing.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/walk.h"

enum { MOST_CONFIG_FILES = 100000 };

typedef struct {
    const Installation *installation;
    Index statics;
    ARRAY(const InstalledKernel *) dynamics;
    cJSON *files; // an object with a member for each
} DebugListing;

// Debug options can change the workspace, so only the keys carry over.
static void add_static(DebugListing *listing, const RebuiltKernel *kernel) {
    const Index *installed = &listing->installation->index;
    for (size_t i = 0; i < installed->entries.count; i++) {
        IndexEntry entry = installed->entries.items[i];
        if (!installed_kernel_owns(kernel->installed, entry.path))
            continue;
        entry.path = kernel->path;
        entry.launch = kernel->launch;
        ARRAY_PUSH(&listing->statics.entries, entry);
    }
}

static bool mentions(const cJSON *json, const InstalledKernel *kernel) {
    if (cJSON_IsString(json))
        return installed_kernel_owns(kernel, json->valuestring);
    for (const cJSON *item = json->child; item; item = item->next)
        if (mentions(item, kernel))
            return true;
    return false;
}

static bool is_wanted(const DebugListing *listing, const cJSON *json) {
    for (size_t i = 0; i < listing->dynamics.count; i++)
        if (mentions(json, listing->dynamics.items[i]))
            return true;
    return false;
}

static void drop_unwanted(const DebugListing *listing, cJSON *parent) {
    for (cJSON *item = parent->child, *next; item; item = next) {
        next = item->next;
        if (!is_wanted(listing, item))
            cJSON_Delete(cJSON_DetachItemViaPointer(parent, item));
    }
}

// The format of these files is not documented, so this goes by shape alone. An object with a list
// of kernels describes an operator, and keeps its other members; any other is a table of such.
static void cut_down(const DebugListing *listing, cJSON *json) {
    bool is_operator = false;
    for (cJSON *member = json->child; member; member = member->next) {
        if (cJSON_IsArray(member) && is_wanted(listing, member)) {
            drop_unwanted(listing, member);
            is_operator = true;
        }
    }
    if (is_operator)
        return;
    drop_unwanted(listing, json);
    for (cJSON *member = json->child; member; member = member->next)
        cut_down(listing, member);
}

// Takes `value`. Objects are united; of other values the first stays.
static void merge_member(cJSON *object, const char *name, cJSON *value) {
    cJSON *present = cJSON_GetObjectItemCaseSensitive(object, name);
    if (!present) {
        cJSON_AddItemToObject(object, name, value);
        return;
    }
    while (cJSON_IsObject(present) && cJSON_IsObject(value) && value->child) {
        cJSON *member = cJSON_DetachItemViaPointer(value, value->child);
        char *member_name = string_copy(member->string);
        merge_member(present, member_name, member);
        free(member_name);
    }
    cJSON_Delete(value);
}

static void add_config_file(DebugListing *listing, const char *path) {
    Error ignored; // a kernel that only this file lists is reported as unlisted
    cJSON *json = json_load(path, INDEX_LARGEST, &ignored);
    if (json && is_wanted(listing, json)) {
        cut_down(listing, json);
        merge_member(listing->files, path_name(path), json);
    } else {
        cJSON_Delete(json);
    }
}

static bool add_dynamics(DebugListing *listing, Error *error) {
    const Installation *installation = listing->installation;
    char *folder =
        string_format("%s/config/%s", installation->built_in, installation->toolkit->soc);
    Walk walk = {.most_files = MOST_CONFIG_FILES};
    bool ok = !folder_exists(folder) || walk_add(&walk, folder, error);
    for (size_t i = 0; ok && i < walk.paths.count; i++) {
        add_config_file(listing, walk.paths.items[i]);
        ok = interrupt_check(error);
    }
    walk_free(&walk);
    free(folder);
    return ok;
}

static bool make_files(DebugListing *listing, Error *error) {
    Text text = {0};
    index_sort(&listing->statics);
    index_write(&listing->statics, &text);
    cJSON *index = json_parse(text.bytes, text.size, error);
    text_free(&text);
    if (!index)
        return false;
    listing->files = cJSON_CreateObject();
    merge_member(listing->files, INDEX_FILE, index);
    return listing->dynamics.count == 0 || add_dynamics(listing, error);
}

cJSON *debug_listing_make(const Installation *installation, const RebuiltKernels *kernels,
                          Error *error) {
    DebugListing listing = {installation};
    for (size_t i = 0; i < kernels->count; i++) {
        const RebuiltKernel *kernel = &kernels->items[i];
        if (kernel->installed->is_static)
            add_static(&listing, kernel);
        else
            ARRAY_PUSH(&listing.dynamics, kernel->installed);
    }
    bool ok = make_files(&listing, error);
    index_free(&listing.statics);
    free(listing.dynamics.items);
    if (!ok) {
        cJSON_Delete(listing.files);
        return NULL;
    }

    for (size_t i = 0; i < kernels->count; i++)
        if (!mentions(listing.files, kernels->items[i].installed))
            log_warning("%s is in no installed index, so it is in none of the package's either, "
                        "and the runtime may not launch it",
                        kernels->items[i].installed->name);
    return listing.files;
}
