#include "analysis/compare/comparison.h"
#include "analysis/compare/export.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/table.h"

#include <inttypes.h>

// Beyond this many tensors, the table leaves out those that pass, and then the later ones.
enum { MOST_ROWS = 50 };

static const char *const verdicts[VERDICT_COUNT] = {
    [VERDICT_PASSED] = "passed",     [VERDICT_FAILED] = "failed",
    [VERDICT_UNPAIRED] = "unpaired", [VERDICT_UNREADABLE] = "unreadable",
    [VERDICT_SKIPPED] = "skipped",
};

static const char *role_of(TensorSlot slot) {
    return slot.is_output ? "output" : "input";
}

static void write_known(JsonWriter *writer, const char *name, int64_t number) {
    if (number == PLACE_UNKNOWN)
        json_write_raw(writer, name, "null");
    else
        json_write_integer(writer, name, number);
}

static void write_side(JsonWriter *writer, const char *name, const TensorFile *file,
                       const char *description) {
    json_open_object(writer, name);
    json_write_string(writer, "file", file ? file->path : NULL);
    json_write_string(writer, "tensor", description);
    json_close_object(writer);
}

static void write_deviation(JsonWriter *writer, const Deviation *deviation) {
    json_write_string(writer, "result", verdicts[deviation->verdict]);
    json_write_string(writer, "reason", deviation->reason);
    if (!deviation->measured)
        return;
    const Metrics *metrics = &deviation->metrics;
    json_write_double(writer, "cosine", metrics->cosine);
    json_write_double(writer, "relative_euclidean_distance", metrics->distance);
    json_write_double(writer, "max_absolute_error", metrics->absolute);
    json_write_double(writer, "max_relative_error", metrics->relative);
    json_write_unsigned(writer, "nan_mismatches", metrics->nan_mismatches);
    json_write_unsigned(writer, "infinity_mismatches", metrics->infinity_mismatches);
}

static void write_origin(JsonWriter *writer, const FxNode *node) {
    json_write_string(writer, "node", node ? node->name : NULL);
    json_write_string(writer, "module", node ? node->module : NULL);
    json_write_string(writer, "source_file", node ? node->file : NULL);
    write_known(writer, "source_line", node && node->file ? node->line : PLACE_UNKNOWN);
}

static void write_kernel(JsonWriter *writer, const Finding *finding) {
    const FxKernel *kernel = finding->kernel;
    write_origin(writer, finding->node);
    json_open_array(writer, "members");
    for (size_t i = 0; i < kernel->member_count; i++) {
        json_open_object(writer, NULL);
        write_origin(writer, kernel->members[i]);
        json_close_object(writer);
    }
    json_close_array(writer);

    json_open_array(writer, "unchecked");
    for (size_t i = 0; i < kernel->unchecked_count; i++)
        json_write_string(writer, NULL, kernel->unchecked[i]);
    json_close_array(writer);
}

static void write_coverage(JsonWriter *writer, const Coverage *coverage) {
    json_open_object(writer, "coverage");
    json_write_unsigned(writer, "kernels", coverage->kernels);
    json_write_unsigned(writer, "compared", coverage->compared);
    json_write_unsigned(writer, "fx_only", coverage->fx_only);
    json_close_object(writer);
}

static void write_finding(JsonWriter *writer, const char *name, const Finding *finding) {
    const TensorFile *file = finding_file(finding);
    json_open_object(writer, name);
    json_write_string(writer, "name", finding->name);
    json_write_string(writer, "type", file->type);
    write_known(writer, "step", file->place.step);
    write_known(writer, "rank", file->place.rank);
    write_known(writer, "device", file->place.device);
    json_write_string(writer, "role", finding->has_slot ? role_of(finding->slot) : NULL);
    write_known(writer, "index", finding->has_slot ? finding->slot.index : PLACE_UNKNOWN);
    write_known(writer, "element", finding->has_slot ? finding->slot.element : PLACE_UNKNOWN);
    if (finding->kernel)
        write_kernel(writer, finding);
    write_deviation(writer, &finding->deviation);
    write_side(writer, "a", finding->files.a, finding->description_a);
    write_side(writer, "b", finding->files.b, finding->description_b);
    json_close_object(writer);
}

static void print_json(const Comparison *comparison) {
    Text text = {0};
    JsonWriter writer = {&text};
    json_open_object(&writer, NULL);
    json_write_bool(&writer, "passed", comparison_passed(comparison));
    const Finding *first = comparison_first_divergence(comparison);
    if (first)
        write_finding(&writer, "first_divergence", first);
    else
        json_write_raw(&writer, "first_divergence", "null");
    json_open_object(&writer, "counts");
    for (size_t i = 0; i < VERDICT_COUNT; i++)
        json_write_unsigned(&writer, verdicts[i], comparison->counts[i]);
    json_close_object(&writer);
    if (comparison->coverage.kernels > 0)
        write_coverage(&writer, &comparison->coverage);
    json_write_strings(&writer, "problems", &comparison->problems);
    json_open_array(&writer, "tensors");
    for (size_t i = 0; i < comparison->findings.count; i++) {
        write_finding(&writer, NULL, &comparison->findings.items[i]);
        command_print(&text);
    }
    json_close_array(&writer);
    json_close_object(&writer);
    command_print(&text);
}

static void add_operator(const Finding *finding, Text *text) {
    const char *type = finding_file(finding)->type;
    text_format(text, *type ? "%s (%s)" : "%s%s", finding->name, type);
}

static void add_place(const Finding *finding, Text *text) {
    Place place = finding_file(finding)->place;
    const char *const names[] = {"step", "rank", "device"}, *separator = "";
    int64_t numbers[] = {place.step, place.rank, place.device};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (numbers[i] != PLACE_UNKNOWN) {
            text_format(text, "%s%s %" PRId64, separator, names[i], numbers[i]);
            separator = ", ";
        }
}

static void add_slot(const Finding *finding, Text *text) {
    if (finding->has_slot)
        text_format(text, "%s %" PRId64, role_of(finding->slot), finding->slot.index);
    if (finding->has_slot && finding->slot.element != PLACE_UNKNOWN)
        text_format(text, "[%" PRId64 "]", finding->slot.element);
}

static void add_tensors(const Finding *finding, Text *text) {
    const char *a = finding->description_a, *b = finding->description_b;
    if (a && b && !string_equal(a, b))
        text_format(text, "%s vs %s", a, b);
    else if (a || b)
        text_add(text, a ? a : b);
}

static void add_result(const Finding *finding, Text *text) {
    const Deviation *deviation = &finding->deviation;
    text_add(text, verdicts[deviation->verdict]);
    if (deviation->reason)
        text_format(text, ": %s", deviation->reason);
    uint64_t nans = deviation->metrics.nan_mismatches;
    uint64_t infinities = deviation->metrics.infinity_mismatches;
    if (nans + infinities > 0)
        text_format(text, " (%" PRIu64 " NaN, %" PRIu64 " infinite)", nans, infinities);
}

static void add_cell(Table *table, void (*add)(const Finding *, Text *), const Finding *finding) {
    Text text = {0};
    add(finding, &text);
    table_cell(table, "%s", text_string(&text));
    text_free(&text);
}

static void add_row(Table *table, const Finding *finding) {
    add_cell(table, add_place, finding);
    add_cell(table, add_operator, finding);
    add_cell(table, add_slot, finding);
    add_cell(table, add_tensors, finding);
    const Metrics *metrics = &finding->deviation.metrics;
    if (finding->deviation.measured) {
        table_cell(table, "%.6f", metrics->cosine);
        table_cell(table, "%.6f", metrics->distance);
        table_cell(table, "%.6g", metrics->absolute);
        table_cell(table, "%.6g", metrics->relative);
    } else {
        for (int i = 0; i < 4; i++)
            table_cell(table, "-");
    }
    add_cell(table, add_result, finding);
}

static void add_headline(const Finding *finding, Text *text) {
    text_add(text, "First divergence: ");
    add_operator(finding, text);
    text_add(text, ", ");
    add_slot(finding, text);
    text_add(text, ", ");
    add_result(finding, text);
}

static void add_origin(Table *table, const char *label, const FxNode *node) {
    Text text = {0};
    text_format(&text, "  %s %s", label, node->name);
    if (node->module)
        text_format(&text, ", in module %s", node->module);
    if (node->file)
        text_format(&text, ", at %s:%" PRId64, node->file, node->line);
    table_cell(table, "%s", text.bytes);
    text_free(&text);
}

// The fault may lie in any member of a fused kernel, or in an unchecked kernel before it.
static void add_suspects(Table *table, const Finding *finding) {
    const FxKernel *kernel = finding->kernel;
    add_origin(table, "node", finding->node);
    for (size_t i = 0; i < kernel->member_count; i++)
        if (kernel->members[i] != finding->node)
            add_origin(table, "fused with", kernel->members[i]);
    for (size_t i = 0; i < kernel->unchecked_count; i++)
        table_cell(table, "  fed by %s, which has no counterpart to check", kernel->unchecked[i]);
}

static void print_divergence(const Finding *finding) {
    Table table = table_start("l", NULL);
    add_cell(&table, add_headline, finding);
    if (finding->kernel)
        add_suspects(&table, finding);
    table_cell(&table, "  A: %s", finding->files.a->path);
    table_cell(&table, "  B: %s", finding->files.b->path);
    table_print(&table, stdout);
    putchar('\n');
}

// Returns how many it showed.
static size_t print_findings(const Comparison *comparison, bool every_tensor) {
    bool all = every_tensor || comparison->findings.count <= MOST_ROWS;
    Table table =
        table_start("llllrrrrl", "where|operator|tensor|shape|cosine|distance|max absolute|"
                                 "max relative|result");
    size_t shown = 0;
    for (size_t i = 0; i < comparison->findings.count; i++) {
        const Finding *finding = &comparison->findings.items[i];
        Verdict verdict = finding->deviation.verdict;
        if (all || (verdict != VERDICT_PASSED && verdict != VERDICT_SKIPPED && shown < MOST_ROWS)) {
            add_row(&table, finding);
            shown++;
        }
    }
    if (shown == 0) {
        strings_free(&table.cells);
        return 0;
    }
    table_print(&table, stdout);
    putchar('\n');
    return shown;
}

static void print_coverage(const Coverage *coverage) {
    printf("%zu of %s compared with PyTorch; FX has %s that no dumped kernel stores\n",
           coverage->compared, units_count(coverage->kernels, "kernel").text,
           units_count(coverage->fx_only, "more result").text);
}

static void print_text(const Comparison *comparison, bool every_tensor) {
    const Finding *first = comparison_first_divergence(comparison);
    if (first)
        print_divergence(first);
    size_t total = comparison->findings.count, shown = print_findings(comparison, every_tensor);
    printf("%s: %zu passed", units_count(total, "tensor").text, comparison->counts[VERDICT_PASSED]);
    for (size_t i = VERDICT_FAILED; i < VERDICT_COUNT; i++)
        if (comparison->counts[i] > 0)
            printf(", %zu %s", comparison->counts[i], verdicts[i]);
    puts(shown < total ? "; --all lists every one" : "");
    if (comparison->coverage.kernels > 0)
        print_coverage(&comparison->coverage);
}

static void log_problems(const Comparison *comparison) {
    for (size_t i = 0; i < comparison->problems.count; i++)
        log_error("%s", comparison->problems.items[i]);
    if (comparison->counts[VERDICT_SKIPPED] == comparison->findings.count &&
        comparison->none_count == 0)
        log_error("no tensor could be compared");
}

static void print_export_json(const Export *export) {
    Text text = {0};
    JsonWriter writer = {&text};
    json_open_object(&writer, NULL);
    json_write_strings(&writer, "files", &export->files);
    json_write_strings(&writer, "notes", &export->notes);
    json_write_strings(&writer, "problems", &export->problems);
    json_close_object(&writer);
    command_print(&text);
}

// With two operands, stdout belongs to the comparison.
static void print_export(const Export *export, const Options *options) {
    Text line = {0};
    text_format(&line, "Wrote %s to ", units_count(export->files.count, "tensor").text);
    text_add_printable(&line, options->export_folder);
    if (options->operands.count > 1)
        log_note("%s", line.bytes);
    else if (options->json)
        print_export_json(export);
    else
        puts(line.bytes);
    text_free(&line);
}

static int export_tensors(const Options *options) {
    Export export;
    Error error;
    bool ok = export_run(&options->operands, options->export_folder, &export, &error);
    for (size_t i = 0; i < export.notes.count; i++)
        log_note("%s", export.notes.items[i]);
    for (size_t i = 0; i < export.problems.count; i++)
        log_error("%s", export.problems.items[i]);
    if (ok)
        print_export(&export, options);

    int status = export.problems.count > 0 ? EXIT_FAILED : EXIT_DONE;
    export_free(&export);
    return ok ? status : command_fail(&error);
}

static int compare_runs(const Options *options, const Thresholds *thresholds) {
    char **roots = options->operands.items;
    Comparison comparison;
    Error error;
    if (!comparison_run(roots[0], roots[1], thresholds, &comparison, &error)) {
        comparison_free(&comparison);
        return command_fail(&error);
    }
    log_problems(&comparison);
    if (options->json)
        print_json(&comparison);
    else
        print_text(&comparison, options->every_tensor);
    bool passed = comparison_passed(&comparison);
    comparison_free(&comparison);
    return passed ? EXIT_DONE : EXIT_FAILED;
}

int command_compare(const Options *options) {
    if (options->least_cosine > 1) {
        log_error("--min-cosine takes a number from 0 to 1, not %g", options->least_cosine);
        return EXIT_USAGE;
    }
    Thresholds thresholds = {options->least_cosine, options->most_absolute, options->most_relative};
    if (options->operands.count == 1) {
        if (options->export_folder && !thresholds_are_set(&thresholds))
            return export_tensors(options);
        log_error("too few arguments; type: op_compiler compare A B [options]");
        return EXIT_USAGE;
    }

    // Exported files may land inside a tree, where they would have no partner.
    int status = compare_runs(options, &thresholds);
    if (!options->export_folder || status == EXIT_USAGE)
        return status;
    int export_status = export_tensors(options);
    return MAX(status, export_status);
}
