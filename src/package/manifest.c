#include "package/manifest.h"

#include "base/json_writer.h"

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
    json_write_strings(&writer, "excluded_types", &manifest->excluded_types);
    json_open_array(&writer, "left_out");
    for (size_t i = 0; i < manifest->left_out.count; i++) {
        const LeftOut *call = &manifest->left_out.items[i];
        json_open_object(&writer, NULL);
        json_write_string(&writer, "key", call->key);
        json_write_string(&writer, "platform", call->platform);
        json_write_string(&writer, "outcome", call->outcome);
        json_close_object(&writer);
    }
    json_close_array(&writer);
    json_close_object(&writer);
}

void manifest_free(Manifest *manifest) {
    free(manifest->left_out.items);
    strings_free(&manifest->excluded_types);
    arena_free(&manifest->arena);
    *manifest = (Manifest){0};
}
