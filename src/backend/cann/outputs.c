#include "backend/cann/outputs.h"

#include "base/file.h"
#include "base/walk.h"
#include "formats/elf_file.h"

#include <string.h>
#include <strings.h>

enum { MOST_OUTPUT_FILES = 100000 };

// Returns the object's path without its suffix, or NULL.
static char *find_object(const char *folder, const char *name, Error *error) {
    Walk walk = {.most_files = MOST_OUTPUT_FILES};
    char *file = string_format("%s.o", name), *stem = NULL;
    bool is_listed = walk_add(&walk, folder, error);
    for (size_t i = 0; !stem && i < walk.paths.count; i++) {
        const char *path = walk.paths.items[i];
        if (string_equal(path_name(path), file))
            stem = string_format("%.*s", (int)(strlen(path) - strlen(".o")), path);
    }
    if (!stem && (is_listed || error->kind != ERROR_MACHINE))
        error_set(error, ERROR_FAILED, "no kernel");
    free(file);
    walk_free(&walk);
    return stem;
}

static bool read_output(const char *stem, const char *suffix, Text *content, Error *error) {
    char *path = string_format("%s%s", stem, suffix);
    bool ok = file_exists(path) ? file_read(path, KERNEL_FILE_LARGEST, content, error)
                                : error_set(error, ERROR_FAILED, "no %s file", suffix);
    free(path);
    return ok;
}

typedef enum { SECTIONS_UNKNOWN, SECTIONS_WHOLE, SECTIONS_CUT } Sections;

static Sections find_sections(const Text *object) {
    Elf64_Ehdr header;
    if (object->size < sizeof header)
        return SECTIONS_UNKNOWN;
    memcpy(&header, object->bytes, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ehsize != sizeof header)
        return SECTIONS_UNKNOWN;
    return elf_is_whole(&header, object->size) ? SECTIONS_WHOLE : SECTIONS_CUT;
}

// That `sha256` is always of the final file is not known, so a whole file may differ from it.
static bool is_sound(const Text *object, const char *sha256) {
    if (!sha256)
        return find_sections(object) != SECTIONS_CUT;
    Digest digest = digest_of(object->bytes, object->size);
    return strcasecmp(sha256, digest_hex(&digest).text) == 0 ||
           find_sections(object) == SECTIONS_WHOLE;
}

static bool check_files(const KernelFiles *files, Error *error) {
    if (!string_starts_with(text_string(&files->object), ELFMAG))
        return error_set(error, ERROR_FAILED, "an .o file that is not ELF");
    cJSON *json = json_parse(text_string(&files->description), files->description.size, error);
    if (!json)
        return error_at(error, "a broken .json file");
    bool ok = is_sound(&files->object, json_string_member(json, "sha256")) ||
              error_set(error, ERROR_FAILED, "an .o file that is cut short or damaged");
    cJSON_Delete(json);
    return ok;
}

bool outputs_collect(const char *program, const char *folder, const char *name, Attempt *attempt,
                     Error *error) {
    if (!process_check(&attempt->result, program, error))
        return false;
    Error fault;
    char *stem = find_object(folder, name, &fault);
    bool ok = stem && read_output(stem, ".o", &attempt->files.object, &fault) &&
              read_output(stem, ".json", &attempt->files.description, &fault) &&
              check_files(&attempt->files, &fault);
    if (!ok && fault.kind == ERROR_MACHINE) {
        *error = fault;
    } else if (!ok) {
        char *complaint = process_complaint(&attempt->result);
        error_set(error, ERROR_FAILED, "%s left %s%s%s", program, fault.message,
                  *complaint ? ": " : "", complaint);
        free(complaint);
    }
    free(stem);
    return ok;
}

void outputs_ensure_support_info(Text *description, const Call *call) {
    Error ignored;
    cJSON *json = json_parse(text_string(description), description->size, &ignored);
    bool lacking = cJSON_IsObject(json) && json->child && !json_member(json, "supportInfo");
    cJSON_Delete(json);
    if (!lacking)
        return;
    // Spliced in, so that all of opc's own text stays as it is.
    text_truncate(description, (size_t)(strrchr(description->bytes, '}') - description->bytes));
    JsonWriter writer = {description, .depth = 1, .follows = true};
    json_open_object(&writer, "supportInfo");
    if (*call->impl_mode)
        json_write_string(&writer, "implMode", call->impl_mode);
    json_write_string(&writer, "deterministic", call->deterministic ? "true" : "false");
    Call stated = *call;
    stated.has_attributes = call->attribute_count > 0;
    dump_write_operands(&writer, &stated, &dump_dialect);
    json_close_object(&writer);
    json_close_object(&writer);
}
