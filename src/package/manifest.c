#include "package/manifest.h"

#include "base/file.h"

#include <inttypes.h>

void manifest_write_omissions(const Manifest *manifest, JsonWriter *writer) {
    json_write_strings(writer, "excluded_types", &manifest->excluded_types);
    json_open_array(writer, "left_out");
    for (size_t i = 0; i < manifest->left_out.count; i++) {
        const LeftOut *call = &manifest->left_out.items[i];
        json_open_object(writer, NULL);
        json_write_string(writer, "key", call->key);
        json_write_string(writer, "platform", call->platform);
        json_write_string(writer, "outcome", call->outcome);
        json_close_object(writer);
    }
    json_close_array(writer);
}

void manifest_write(const Manifest *manifest, Text *text) {
    JsonWriter writer = {text};
    json_open_object(&writer, NULL);
    json_write_integer(&writer, "format_version", MANIFEST_VERSION);
    json_write_string(&writer, "kind", manifest->kind);
    json_write_string(&writer, "backend", manifest->backend);
    json_write_string(&writer, "soc", manifest->soc);
    json_write_string(&writer, "device", manifest->device);
    json_write_string(&writer, "toolkit", manifest->toolkit);
    json_write_string(&writer, "mode", manifest->mode);
    manifest_write_omissions(manifest, &writer);
    json_close_object(&writer);
}

static const char *read_string(const cJSON *object, const char *name, Arena *arena) {
    const char *value = json_string_member(object, name);
    return value ? arena_string(arena, value) : "";
}

static bool check_version(const cJSON *root, Error *error) {
    int64_t version;
    if (!json_integer(json_member(root, "format_version"), &version) || version < 1)
        return error_set(error, ERROR_INVALID, "not a manifest: there is no format_version");
    return version <= MANIFEST_VERSION ||
           error_set(error, ERROR_UNSUPPORTED,
                     "it has format_version %" PRId64 "; use a newer op_compiler", version);
}

static bool read_lists(const cJSON *root, Manifest *manifest, Error *error) {
    Arena *arena = &manifest->arena;
    const cJSON *types = json_member(root, "excluded_types"),
                *calls = json_member(root, "left_out");
    if ((types && !cJSON_IsArray(types)) || (calls && !cJSON_IsArray(calls)))
        return error_set(error, ERROR_INVALID, "excluded_types and left_out must be lists");
    for (const cJSON *type = types ? types->child : NULL; type; type = type->next) {
        if (!cJSON_IsString(type))
            return error_set(error, ERROR_INVALID, "excluded_types must hold strings");
        strings_add(&manifest->excluded_types, type->valuestring);
    }
    for (const cJSON *call = calls ? calls->child : NULL; call; call = call->next) {
        if (!json_string_member(call, "key"))
            return error_set(error, ERROR_INVALID, "a call in left_out has no key");
        ARRAY_PUSH(&manifest->left_out,
                   (LeftOut){read_string(call, "key", arena), read_string(call, "platform", arena),
                             read_string(call, "outcome", arena)});
    }
    return true;
}

bool manifest_parse(const char *bytes, size_t size, Manifest *manifest, Error *error) {
    *manifest = (Manifest){0};
    Arena *arena = &manifest->arena;
    cJSON *root = json_parse(bytes, size, error);
    manifest->kind = read_string(root, "kind", arena);
    manifest->backend = read_string(root, "backend", arena);
    manifest->soc = read_string(root, "soc", arena);
    manifest->device = read_string(root, "device", arena);
    manifest->toolkit = read_string(root, "toolkit", arena);
    manifest->mode = read_string(root, "mode", arena);
    bool ok = root && check_version(root, error) && read_lists(root, manifest, error);
    cJSON_Delete(root);
    return ok;
}

bool manifest_load(const char *path, Manifest *manifest, Error *error) {
    Text content = {0};
    *manifest = (Manifest){0};
    bool ok = file_read(path, MANIFEST_LARGEST, &content, error) &&
              (manifest_parse(text_string(&content), content.size, manifest, error) ||
               error_at(error, "%s", path));
    text_free(&content);
    return ok;
}

void manifest_free(Manifest *manifest) {
    free(manifest->left_out.items);
    strings_free(&manifest->excluded_types);
    arena_free(&manifest->arena);
    *manifest = (Manifest){0};
}
