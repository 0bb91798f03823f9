#include "formats/index.h"

#include "base/file.h"
#include "base/json_writer.h"

#include <string.h>

static const struct {
    const char *name;
    int number;
} core_types[] = {
    {"MIX", 0},        {"MIX_AIC", 0},         {"AiCore", 1},  {"VectorCore", 2},
    {"MIX_AICORE", 3}, {"MIX_VECTOR_CORE", 4}, {"MIX_AIV", 4},
};

// The runtime takes the first match, and an entry that states less matches more: it goes last.
// But a kernel without `platformInfo` inherits that of the entry before it, so all those go first.
static int by_key_then_strictness(const void *left, const void *right) {
    const IndexEntry *a = left, *b = right;
    int order = strcmp(a->type, b->type);
    if (order == 0)
        order = (int)a->launch.checks_cores - (int)b->launch.checks_cores;
    if (order == 0)
        order = strcmp(a->key, b->key);
    if (order == 0)
        order = (int)strlen(b->platform) - (int)strlen(a->platform);
    return order ? order : strcmp(a->platform, b->platform);
}

void index_sort(Index *index) {
    ARRAY_SORT(&index->entries, by_key_then_strictness);
}

static void write_entry(JsonWriter *writer, const IndexEntry *entry) {
    const KernelLaunch *launch = &entry->launch;
    char *platform_key = string_format("%s%s", entry->key, entry->platform);
    json_open_object(writer, NULL);
    json_open_object(writer, "binDesc");
    json_write_integer(writer, "blockDim", launch->block_count);
    json_write_string(writer, "kernelName", launch->symbol);
    json_write_integers(writer, "workspace", launch->workspace.items, launch->workspace.count);
    json_close_object(writer);
    json_write_string(writer, "binPath", entry->path);
    json_write_integer(writer, "coreType", launch->core_type);
    json_write_string(writer, "simplifiedKey", entry->key);
    json_write_string(writer, "simplifiedKeyWithPlatform", platform_key);
    json_close_object(writer);
    free(platform_key);
}

static int by_value(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

// The union, since a call that lacks an optional input cannot mark it.
static void write_value_dependent(JsonWriter *writer, const IndexEntry *entries, size_t count) {
    ARRAY(int64_t) all = {0};
    for (const IndexEntry *entry = entries; entry < entries + count; entry++)
        for (size_t i = 0; i < entry->value_dependent.count; i++)
            ARRAY_PUSH(&all, entry->value_dependent.items[i]);
    ARRAY_SORT(&all, by_value);
    size_t distinct = 0;
    for (size_t i = 0; i < all.count; i++)
        if (i == 0 || all.items[i] != all.items[i - 1])
            all.items[distinct++] = all.items[i];
    if (distinct > 0)
        json_write_integers(writer, "valueDependIndex", all.items, distinct);
    free(all.items);
}

void index_write(const Index *index, Text *text) {
    const IndexEntry *entries = index->entries.items;
    JsonWriter writer = {text};
    json_open_object(&writer, NULL);
    for (size_t first = 0, end = 0; first < index->entries.count; first = end) {
        json_open_object(&writer, entries[first].type);
        json_write_integer(&writer, "simplifiedKeyMode", 0);
        json_open_array(&writer, "staticList");
        while (end < index->entries.count && string_equal(entries[end].type, entries[first].type))
            write_entry(&writer, &entries[end++]);
        json_close_array(&writer);
        write_value_dependent(&writer, entries + first, end - first);
        json_close_object(&writer);
    }
    json_close_object(&writer);
}

// A missing list is an empty one.
static bool read_sizes(const cJSON *list, size_t most, Arena *arena, Integers *sizes) {
    size_t count = (size_t)cJSON_GetArraySize(list);
    if (!list || cJSON_IsNull(list))
        return true;
    if (!cJSON_IsArray(list) || count > most)
        return false;
    int64_t *size = arena_allocate(arena, count, sizeof *size);
    *sizes = (Integers){size, count};
    for (const cJSON *item = list->child; item; item = item->next)
        if (!json_integer(item, size++))
            return false;
    return true;
}

// Reads what a kernel's JSON and an entry's `binDesc` have in common.
static bool read_launch(const cJSON *json, const cJSON *workspace, Arena *arena,
                        KernelLaunch *launch, Error *error) {
    const char *symbol = json_string_member(json, "kernelName");
    int64_t blocks;
    if (!symbol || !*symbol)
        return error_set(error, ERROR_INVALID, "there is no kernelName");
    if (!json_integer(json_member(json, "blockDim"), &blocks) || blocks < 0 ||
        blocks > INDEX_MOST_BLOCKS)
        return error_set(error, ERROR_INVALID, "there is no blockDim from 0 to %d",
                         INDEX_MOST_BLOCKS);
    *launch = (KernelLaunch){arena_string(arena, symbol), .block_count = (uint32_t)blocks};
    return read_sizes(workspace, INDEX_MOST_WORKSPACES, arena, &launch->workspace) ||
           error_set(error, ERROR_INVALID, "workspace is not a list of at most %d sizes",
                     INDEX_MOST_WORKSPACES);
}

static bool read_core_type(const char *name, int *number, Error *error) {
    for (size_t i = 0; name && i < COUNT_OF(core_types); i++) {
        if (string_equal(name, core_types[i].name)) {
            *number = core_types[i].number;
            return true;
        }
    }
    return error_set(error, ERROR_INVALID, "the runtime knows no coreType \"%.60s\"",
                     name ? name : "");
}

bool kernel_launch_parse(const char *bytes, size_t size, Arena *arena, KernelLaunch *launch,
                         Error *error) {
    cJSON *root = json_parse(bytes, size, error);
    const cJSON *workspace = json_member(json_member(root, "workspace"), "size");
    bool ok = root && read_launch(root, workspace, arena, launch, error) &&
              read_core_type(json_string_member(root, "coreType"), &launch->core_type, error);
    if (ok) {
        const cJSON *platform = json_member(root, "platformInfo");
        launch->checks_cores = cJSON_IsObject(platform);
        launch->checks_level = cJSON_IsNumber(json_member(platform, "deterministicLevel"));
    }
    cJSON_Delete(root);
    return ok;
}

static bool read_entry(const cJSON *json, Arena *arena, IndexEntry *entry) {
    const cJSON *description = json_member(json, "binDesc");
    const char *key = json_string_member(json, "simplifiedKey");
    const char *platform_key = json_string_member(json, "simplifiedKeyWithPlatform");
    const char *path = json_string_member(json, "binPath");
    int64_t core_type;
    Error ignored;
    if (!key || !path || !json_integer(json_member(json, "coreType"), &core_type) ||
        !read_launch(description, json_member(description, "workspace"), arena, &entry->launch,
                     &ignored))
        return false;
    bool extends = platform_key && string_starts_with(platform_key, key);
    entry->launch.core_type = (int)(core_type & 0xff);
    entry->key = arena_string(arena, key);
    entry->platform = extends ? arena_string(arena, platform_key + strlen(key)) : "";
    entry->path = arena_string(arena, path);
    return true;
}

static bool read_type(const cJSON *json, Index *index, Error *error) {
    const cJSON *list = json_member(json, "staticList");
    IndexEntry entry = {arena_string(&index->arena, json->string)};
    if (!cJSON_IsArray(list))
        return error_set(error, ERROR_INVALID, "%.60s has no staticList", json->string);
    if (!read_sizes(json_member(json, "valueDependIndex"), CALL_MOST_TENSORS, &index->arena,
                    &entry.value_dependent))
        return error_set(error, ERROR_INVALID, "%.60s has a bad valueDependIndex", json->string);
    for (const cJSON *item = list->child; item; item = item->next) {
        if (read_entry(item, &index->arena, &entry))
            ARRAY_PUSH(&index->entries, entry);
        else
            index->unusable_count++;
    }
    return true;
}

bool index_parse(const char *bytes, size_t size, Index *index, Error *error) {
    *index = (Index){0};
    cJSON *root = json_parse(bytes, size, error);
    bool ok = root && (cJSON_IsObject(root) ||
                       error_set(error, ERROR_INVALID, "not an index of static kernels"));
    for (const cJSON *type = ok ? root->child : NULL; ok && type; type = type->next)
        ok = read_type(type, index, error);
    cJSON_Delete(root);
    return ok;
}

bool index_load(const char *path, Index *index, Error *error) {
    Text content = {0};
    *index = (Index){0};
    bool ok = file_read(path, INDEX_LARGEST, &content, error) &&
              (index_parse(text_string(&content), content.size, index, error) ||
               error_at(error, "%s", path));
    text_free(&content);
    return ok;
}

void index_free(Index *index) {
    free(index->entries.items);
    arena_free(&index->arena);
    *index = (Index){0};
}
