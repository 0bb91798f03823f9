#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/table.h"

typedef struct {
    const char *type;
    size_t calls, files;
} TypeCount;

typedef struct {
    ARRAY(TypeCount) types;
    TypeCount total;     // its files include broken ones
    size_t hits, misses; // the files of calls that ran static, and dynamic
} Counts;

// A copy without `bin_type` goes with the call's other copies, as it does in a build.
static size_t hits_of(const ScanCall *call) {
    return call->notes.ran == RAN_STATIC ? call->path_count : call->static_count;
}

static void add_call(Counts *counts, const char *type, size_t files) {
    size_t count = counts->types.count;
    if (count == 0 || !string_equal(counts->types.items[count - 1].type, type))
        ARRAY_PUSH(&counts->types, (TypeCount){type});

    TypeCount *last = &counts->types.items[counts->types.count - 1];
    last->calls++;
    last->files += files;
    counts->total.calls++;
}

static Counts count_calls(const Scan *scan, bool only_misses) {
    Counts counts = {.total = {"total", .files = scan->file_count}};
    for (size_t i = 0; i < scan->calls.count; i++) {
        const ScanCall *call = scan->calls.items[i];
        size_t hits = hits_of(call), skipped = only_misses ? hits : 0;
        counts.hits += hits;
        if (call->notes.ran & RAN_DYNAMIC)
            counts.misses += call->path_count - hits;
        counts.total.files -= skipped;
        if (skipped < call->path_count)
            add_call(&counts, call->call.type, call->path_count - skipped);
    }
    return counts;
}

static void add_row(Table *table, TypeCount count) {
    table_cell(table, "%s", count.type);
    table_cell(table, "%zu", count.calls);
    table_cell(table, "%zu", count.files);
}

static void print_text(const Counts *counts) {
    Table table = table_start("lrr", "operator|distinct calls|files");
    for (size_t i = 0; i < counts->types.count; i++)
        add_row(&table, counts->types.items[i]);
    add_row(&table, counts->total);
    table_print(&table, stderr);
    // The vendor's line, spelling included: scripts match on it.
    printf("json file numer: %zu\n", counts->total.files);
}

static void print_json(const Counts *counts, const Strings *problems) {
    Text text = {0};
    JsonWriter writer = {&text};
    json_open_object(&writer, NULL);
    json_write_unsigned(&writer, "files", counts->total.files);
    json_write_unsigned(&writer, "distinct", counts->total.calls);
    json_write_unsigned(&writer, "ran_static", counts->hits);
    json_write_unsigned(&writer, "ran_dynamic", counts->misses);
    json_open_object(&writer, "by_type");
    for (size_t i = 0; i < counts->types.count; i++)
        json_write_unsigned(&writer, counts->types.items[i].type, counts->types.items[i].calls);
    json_close_object(&writer);
    json_write_strings(&writer, "unreadable", problems);
    json_close_object(&writer);
    command_print(&text);
}

static void print_counts(const Scan *scan, const Options *options) {
    Counts counts = count_calls(scan, options->skip_static);
    if (counts.hits > 0 && counts.misses > 0)
        log_note("of these dumps, %zu ran static and %zu ran dynamic%s", counts.hits, counts.misses,
                 options->skip_static ? "" : "; --skip-static-bin-type true counts only misses");
    if (options->json)
        print_json(&counts, &scan->problems);
    else
        print_text(&counts);
    free(counts.types.items);
}

int command_count(const Options *options) {
    Inputs inputs = command_inputs(options);
    Scan scan;
    Error error;
    int status;
    if (inputs_scan(&inputs, &scan, &error)) {
        print_counts(&scan, options);
        status = options->strict && scan.problems.count > 0 ? EXIT_FAILED : EXIT_DONE;
    } else {
        status = command_fail(&error);
    }
    scan_free(&scan);
    return status;
}
