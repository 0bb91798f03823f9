#include "cli/commands/commands.h"
#include "cli/table.h"

typedef struct {
    const char *type;
    size_t calls, files;
} TypeCount;

typedef ARRAY(TypeCount) TypeCounts;

static TypeCounts count_types(const Scan *scan) {
    TypeCounts counts = {0};
    for (size_t i = 0; i < scan->calls.count; i++) {
        const ScanCall *call = scan->calls.items[i];
        if (counts.count == 0 ||
            !string_equal(counts.items[counts.count - 1].type, call->call.type))
            ARRAY_PUSH(&counts, (TypeCount){call->call.type});
        counts.items[counts.count - 1].calls++;
        counts.items[counts.count - 1].files += call->path_count;
    }
    return counts;
}

static void add_row(Table *table, TypeCount count) {
    table_cell(table, "%s", count.type);
    table_cell(table, "%zu", count.calls);
    table_cell(table, "%zu", count.files);
}

static void print_text(const Scan *scan, const TypeCounts *counts) {
    Table table = table_start("lrr", "operator|distinct calls|files");
    for (size_t i = 0; i < counts->count; i++)
        add_row(&table, counts->items[i]);
    add_row(&table, (TypeCount){"total", scan->calls.count, scan->file_count});
    table_print(&table, stderr);
    // The vendor's line, spelling included: scripts match on it.
    printf("json file numer: %zu\n", scan->file_count);
}

static void print_json(const Scan *scan, const TypeCounts *counts) {
    Text text = {0};
    JsonWriter writer = {&text};
    json_open_object(&writer, NULL);
    json_write_unsigned(&writer, "files", scan->file_count);
    json_write_unsigned(&writer, "distinct", scan->calls.count);
    json_open_object(&writer, "by_type");
    for (size_t i = 0; i < counts->count; i++)
        json_write_unsigned(&writer, counts->items[i].type, counts->items[i].calls);
    json_close_object(&writer);
    json_write_strings(&writer, "unreadable", &scan->problems);
    json_close_object(&writer);
    command_print(&text);
}

int command_count(const Options *options) {
    Inputs inputs = command_inputs(options);
    Scan scan;
    Error error;
    int status;
    if (inputs_scan(&inputs, &scan, &error)) {
        TypeCounts counts = count_types(&scan);
        (options->json ? print_json : print_text)(&scan, &counts);
        free(counts.items);
        status = options->strict && scan.problems.count > 0 ? EXIT_FAILED : EXIT_DONE;
    } else {
        status = command_fail(&error);
    }
    scan_free(&scan);
    return status;
}
