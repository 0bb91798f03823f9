#include "formats/tensor/fx_map.h"

#include "base/file.h"
#include "base/json.h"
#include "formats/tensor/stored.h"

static bool refuse(const char *name, const char *wanted, Error *error) {
    return error_set(error, ERROR_INVALID, "\"%s\" is not %s", name, wanted);
}

static bool read_number(const cJSON *object, const char *name, int64_t *number, Error *error) {
    return (json_integer(json_member(object, name), number) && *number >= 0) ||
           refuse(name, "a whole number from 0", error);
}

static const char *optional_text(FxMap *map, const cJSON *object, const char *name) {
    const char *text = json_string_member(object, name);
    return text ? arena_string(&map->arena, text) : NULL;
}

static bool read_text(FxMap *map, const cJSON *object, const char *name, const char **text,
                      Error *error) {
    *text = optional_text(map, object, name);
    return *text || refuse(name, "a string", error);
}

typedef bool ItemReader(FxMap *map, const cJSON *json, void *item, Error *error);

// Returns the items, of `size` bytes each, or NULL.
static void *read_list(FxMap *map, const cJSON *object, const char *name, ItemReader *read,
                       size_t size, size_t *count, Error *error) {
    const cJSON *list = json_member(object, name);
    if (!cJSON_IsArray(list)) {
        refuse(name, "a list", error);
        return NULL;
    }

    char *items = arena_allocate(&map->arena, (size_t)cJSON_GetArraySize(list) + 1, size);
    *count = 0;
    for (const cJSON *json = list->child; json; json = json->next, ++*count) {
        if (!read(map, json, items + *count * size, error)) {
            error_record_place(error, "%s[%zu]", name, *count);
            return NULL;
        }
    }
    return items;
}

static bool read_positive(FxMap *map, const cJSON *json, void *item, Error *error) {
    (void)map;
    int64_t *number = item;
    return (json_integer(json, number) && *number > 0) ||
           error_set(error, ERROR_INVALID, "not a whole number from 1");
}

static bool read_axes(FxMap *map, const cJSON *object, const char *name, Integers *axes,
                      Error *error) {
    axes->items = read_list(map, object, name, read_positive, sizeof(int64_t), &axes->count, error);
    if (!axes->items)
        return false;
    return axes->count <= CALL_HIGHEST_RANK || refuse(name, "within the limit on ranks", error);
}

static bool read_elements(FxMap *map, const cJSON *output, const char *name, Integers extents,
                          FxElements *elements, Error *error) {
    const cJSON *json = json_member(output, name);
    if (!read_number(json, "offset", &elements->offset, error) ||
        !read_axes(map, json, "strides", &elements->strides, error))
        return error_at(error, "%s", name);
    return elements->strides.count == extents.count ||
           refuse(name, "of the rank of the extents", error);
}

static bool read_member(FxMap *map, const cJSON *json, void *item, Error *error) {
    uint64_t place;
    if (!json_unsigned(json, &place) || place >= map->node_count)
        return error_set(error, ERROR_INVALID, "there is no such node");
    *(const FxNode **)item = &map->nodes[place];
    return true;
}

static bool read_name(FxMap *map, const cJSON *json, void *item, Error *error) {
    if (!json_string(json))
        return error_set(error, ERROR_INVALID, "not a string");
    *(const char **)item = arena_string(&map->arena, json_string(json));
    return true;
}

static bool read_output(FxMap *map, const cJSON *json, void *item, Error *error) {
    FxOutput *output = item;
    if (!read_number(json, "index", &output->index, error))
        return false;
    if (!json_member(json, "node"))
        return true;

    if (!read_member(map, json_member(json, "node"), (void *)&output->node, error) ||
        !read_number(json, "result", &output->result, error) ||
        !read_axes(map, json, "shape", &output->shape, error) ||
        !read_axes(map, json, "extents", &output->extents, error) ||
        !read_elements(map, json, "kernel", output->extents, &output->kernel, error) ||
        !read_elements(map, json, "fx", output->extents, &output->fx, error))
        return false;

    uint64_t count;
    if (!shape_count_elements(output->shape, &count) ||
        !fx_elements_fit(&output->fx, output->extents, count))
        return refuse("fx", "within the shape", error);
    return true;
}

static bool read_node(FxMap *map, const cJSON *json, void *item, Error *error) {
    FxNode *node = item;
    node->module = optional_text(map, json, "module");
    node->file = optional_text(map, json, "file");
    if (node->file && !read_number(json, "line", &node->line, error))
        return false;
    return read_text(map, json, "name", &node->name, error);
}

static bool read_kernel(FxMap *map, const cJSON *json, void *item, Error *error) {
    FxKernel *kernel = item;
    int64_t key[2];
    if (!read_number(json, "stream", &key[0], error) ||
        !read_number(json, "task", &key[1], error) ||
        !read_text(map, json, "name", &kernel->name, error))
        return false;
    *map_place(&map->kernels, key, sizeof key) = kernel;

    kernel->members = (const FxNode **)read_list(
        map, json, "members", read_member, sizeof *kernel->members, &kernel->member_count, error);
    if (!kernel->members)
        return false;
    kernel->unchecked =
        (const char **)read_list(map, json, "unchecked", read_name, sizeof *kernel->unchecked,
                                 &kernel->unchecked_count, error);
    if (!kernel->unchecked)
        return false;
    kernel->outputs = read_list(map, json, "outputs", read_output, sizeof *kernel->outputs,
                                &kernel->output_count, error);
    return kernel->outputs != NULL;
}

static bool read_map(FxMap *map, const cJSON *root, Error *error) {
    int64_t version;
    if (!read_number(root, "version", &version, error))
        return false;
    if (version != FX_MAP_VERSION)
        return error_set(error, ERROR_UNSUPPORTED,
                         "only version %d is read; use the op_compiler that came with the package",
                         FX_MAP_VERSION);
    if (!read_text(map, root, "graph", &map->graph, error))
        return false;

    size_t count;
    map->nodes = read_list(map, root, "nodes", read_node, sizeof(FxNode), &map->node_count, error);
    return map->nodes &&
           read_list(map, root, "kernels", read_kernel, sizeof(FxKernel), &count, error);
}

bool fx_map_parse(const char *bytes, size_t size, FxMap *map, Error *error) {
    *map = (FxMap){0};
    cJSON *root = json_parse_bounded(bytes, size, FX_MAP_MOST_VALUES, error);
    bool ok = root && read_map(map, root, error);
    cJSON_Delete(root);
    return ok;
}

bool fx_map_load(const char *path, FxMap *map, Error *error) {
    *map = (FxMap){0};
    Text content = {0};
    bool ok = file_read(path, FX_MAP_LARGEST, &content, error) &&
              (fx_map_parse(text_string(&content), content.size, map, error) ||
               error_at(error, "%s", path));
    text_free(&content);
    return ok;
}

const FxKernel *fx_map_find(const FxMap *map, uint64_t stream, uint64_t task) {
    uint64_t key[] = {stream, task};
    return map_find(&map->kernels, key, sizeof key);
}

bool fx_elements_fit(const FxElements *elements, Integers extents, uint64_t count) {
    uint64_t last = (uint64_t)elements->offset, total;
    for (size_t i = 0; i < extents.count; i++) {
        uint64_t reach;
        if (__builtin_mul_overflow(extents.items[i] - 1, elements->strides.items[i], &reach) ||
            __builtin_add_overflow(last, reach, &last))
            return false;
    }
    return last < count && shape_count_elements(extents, &total) && total <= count;
}

void fx_map_free(FxMap *map) {
    map_free(&map->kernels);
    arena_free(&map->arena);
}
