// What is in a package?
#include "base/json_writer.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/table.h"
#include "package/contents.h"

#include <string.h>

enum { LEFT_OUT_MOST_SHOWN = 20 };

typedef struct {
    const char *type;
    size_t kernels, keys, left_out;
    uint64_t bytes; // of its kernels' objects
} Row;

typedef struct {
    const char *path;
    PackageContents contents;
    ARRAY(Row *) rows;
    Map rows_by_type;
    Arena arena;
} Inspection;

// `start` begins with the type, which ends at a slash.
static Row *row_of(Inspection *inspection, const char *start) {
    size_t length = strcspn(start, "/");
    void **place = map_place(&inspection->rows_by_type, start, length);
    if (!*place) {
        Row row = {memcpy(arena_allocate(&inspection->arena, length + 1, 1), start, length)};
        *place = arena_copy(&inspection->arena, &row, sizeof row);
        ARRAY_PUSH(&inspection->rows, *place);
    }
    return *place;
}

// A kernel lies in a folder that is named after its operator.
static const char *last_folder(const char *path) {
    const char *start = strrchr(path, '/');
    while (start > path && start[-1] != '/')
        start--;
    return start;
}

static int by_type(const void *left, const void *right) {
    return strcmp((*(Row *const *)left)->type, (*(Row *const *)right)->type);
}

static void count_rows(Inspection *inspection) {
    const PackageContents *contents = &inspection->contents;
    for (size_t i = 0; i < contents->files.count; i++) {
        const PackageFile *file = contents->files.items[i];
        if (file->role != ROLE_OBJECT)
            continue;
        Row *row = row_of(inspection, last_folder(file->path));
        row->kernels++;
        row->bytes += file->size;
    }
    for (size_t i = 0; i < contents->index.entries.count; i++)
        row_of(inspection, contents->index.entries.items[i].type)->keys++;
    for (size_t i = 0; i < contents->manifest.left_out.count; i++)
        row_of(inspection, contents->manifest.left_out.items[i].key)->left_out++;
    ARRAY_SORT(&inspection->rows, by_type);
}

static uint64_t file_size(const PackageContents *contents) {
    return contents->wrapper.payload_offset + contents->wrapper.payload_size;
}

static uint64_t unpacked_size(const PackageContents *contents) {
    uint64_t size = 0;
    for (PackageRole role = 0; role < ROLE_COUNT; role++)
        size += contents->totals[role].bytes;
    return size;
}

static const char *toolkit_of(const PackageContents *contents) {
    return contents->has_manifest ? contents->manifest.toolkit : contents->version_line;
}

static void write_rows(JsonWriter *writer, const Inspection *inspection) {
    json_open_array(writer, "operators");
    for (size_t i = 0; i < inspection->rows.count; i++) {
        const Row *row = inspection->rows.items[i];
        json_open_object(writer, NULL);
        json_write_string(writer, "type", row->type);
        json_write_unsigned(writer, "kernels", row->kernels);
        json_write_unsigned(writer, "keys", row->keys);
        json_write_unsigned(writer, "left_out", row->left_out);
        json_write_unsigned(writer, "kernel_bytes", row->bytes);
        json_close_object(writer);
    }
    json_close_array(writer);
}

static void write_totals(JsonWriter *writer, const PackageContents *contents) {
    json_write_unsigned(writer, "size_bytes", file_size(contents));
    json_write_unsigned(writer, "unpacked_bytes", unpacked_size(contents));
    json_write_unsigned(writer, "kernel_bytes", contents->totals[ROLE_OBJECT].bytes);
    json_write_unsigned(writer, "kernels", contents->totals[ROLE_OBJECT].count);
    json_write_unsigned(writer, "keys", contents->index.entries.count);
    json_write_unsigned(writer, "dumps", contents->totals[ROLE_DUMP].count);
}

static void print_json(const Inspection *inspection) {
    const PackageContents *contents = &inspection->contents;
    Text text = {0};
    JsonWriter writer = {&text};
    json_open_object(&writer, NULL);
    json_write_string(&writer, "file", inspection->path);
    json_write_string(&writer, "name", contents->name);
    json_write_string(&writer, "kind", contents->is_debug ? "debug" : "static");
    json_write_string(&writer, "format",
                      contents->wrapper.is_makeself ? "makeself" : "op_compiler");
    json_write_string(&writer, "backend", contents->manifest.backend);
    json_write_string(&writer, "soc", contents->soc);
    json_write_string(&writer, "device", contents->manifest.device);
    json_write_string(&writer, "toolkit", toolkit_of(contents));
    json_write_string(&writer, "mode", contents->manifest.mode);
    write_totals(&writer, contents);
    write_rows(&writer, inspection);
    manifest_write_omissions(&contents->manifest, &writer);
    json_close_object(&writer);
    command_print(&text);
}

static void add_if_known(Table *table, const char *name, const char *value) {
    if (value && *value)
        table_fact(table, name, "%s", value);
}

static void print_facts(const PackageContents *contents) {
    Text excluded = {0};
    strings_join(&contents->manifest.excluded_types, ", ", &excluded);
    Table table = table_start("ll", NULL);
    table_fact(&table, "name", "%s", contents->name);
    table_fact(&table, "kind", "%s%s", contents->is_debug ? "debug" : "static",
               contents->wrapper.is_makeself ? ", packed by makeself" : "");
    add_if_known(&table, "backend", contents->manifest.backend);
    add_if_known(&table, "chip", contents->soc);
    add_if_known(&table, "device", contents->manifest.device);
    add_if_known(&table, "toolkit", toolkit_of(contents));
    add_if_known(&table, "mode", contents->manifest.mode);
    table_fact(&table, "size", "%s; %s unpacked", units_size(file_size(contents)).text,
               units_size(unpacked_size(contents)).text);
    table_fact(&table, "kernels", "%zu", contents->totals[ROLE_OBJECT].count);
    table_fact(&table, "dumps", "%zu", contents->totals[ROLE_DUMP].count);
    add_if_known(&table, "excluded", excluded.bytes);
    table_print(&table, stdout);
    text_free(&excluded);
}

static void print_rows(const Inspection *inspection) {
    Table table = table_start("lrrrr", "operator|kernels|keys|left out|size");
    for (size_t i = 0; i < inspection->rows.count; i++) {
        const Row *row = inspection->rows.items[i];
        table_cell(&table, "%s", row->type);
        table_cell(&table, "%zu", row->kernels);
        table_cell(&table, "%zu", row->keys);
        table_cell(&table, "%zu", row->left_out);
        table_cell(&table, "%s", units_size(row->bytes).text);
    }
    putchar('\n');
    table_print(&table, stdout);
}

static void print_left_out(const Manifest *manifest) {
    size_t count = manifest->left_out.count;
    Table table = table_start("ll", "left out|key");
    for (size_t i = 0; i < MIN(count, LEFT_OUT_MOST_SHOWN); i++) {
        const LeftOut *call = &manifest->left_out.items[i];
        table_fact(&table, call->outcome, "%s%s", call->key, call->platform);
    }
    putchar('\n');
    table_print(&table, stdout);
    if (count > LEFT_OUT_MOST_SHOWN)
        printf("and %zu more; --json lists them all\n", count - LEFT_OUT_MOST_SHOWN);
}

static void print_tables(const Inspection *inspection) {
    print_facts(&inspection->contents);
    print_rows(inspection);
    if (inspection->contents.manifest.left_out.count > 0)
        print_left_out(&inspection->contents.manifest);
}

int command_inspect(const Options *options) {
    Inspection inspection = {options->operands.items[0]};
    Error error;
    bool ok = package_contents_read(&inspection.contents, inspection.path, &error);
    if (ok) {
        count_rows(&inspection);
        (options->json ? print_json : print_tables)(&inspection);
    }
    package_contents_free(&inspection.contents);
    free(inspection.rows.items);
    map_free(&inspection.rows_by_type);
    arena_free(&inspection.arena);
    return ok ? EXIT_DONE : command_fail(&error);
}
