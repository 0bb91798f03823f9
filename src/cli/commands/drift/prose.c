#include "analysis/drift/key_prose.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/commands/drift/report.h"
#include "cli/table.h"

#include <math.h>

typedef struct {
    Text *text;
    bool markdown;
} Page;

static void add_text(const Page *page, const char *string) {
    (page->markdown ? markdown_add_text : text_add_printable)(page->text, string);
}

// Takes the title and the table.
static void add_section(const Page *page, char *title, Table *table) {
    text_add(page->text, page->markdown ? "\n### " : "\n");
    add_text(page, title);
    text_add(page->text, page->markdown ? "\n\n" : "\n");
    (page->markdown ? table_write_markdown : table_write)(table, page->text);
    free(title);
}

// A terminal needs no headings for these.
static Table start(const Page *page, const char *alignment, const char *headings) {
    Table table = table_start(alignment, page->markdown ? headings : NULL);
    table.indent = 2;
    return table;
}

static void add_group(const Page *page, const DriftCall *calls) {
    Table table = start(page, "llll", "operator|difference|dump|nearest kernel");
    for (const DriftCall *call = calls; call < calls + calls->group_size; call++) {
        table_cell(&table, "%s", call->source->call.type);
        table_cell(&table, "%s", call->details);
        table_cell(&table, "%s", call->source->paths[0]);
        table_cell(&table, "%s%s", call->kernel && !page->markdown ? "nearest: " : "",
                   call->kernel ? path_name(call->kernel->name) : "");
    }
    add_section(page,
                string_format("missing: %s (%s)", calls->cause,
                              units_count(calls->group_size, "call").text),
                &table);
}

static void add_ran_dynamic(const Page *page, const Drift *drift) {
    Table table = start(page, "ll", "call|dump");
    size_t count = 0;
    for (size_t i = 0; i < drift->calls.count; i++) {
        const ScanCall *source = drift->calls.items[i].source;
        if (!drift->calls.items[i].ran_dynamic)
            continue;
        Text call = {0};
        call_describe(&source->call, &call);
        table_fact(&table, call.bytes, "%s", source->paths[0]);
        text_free(&call);
        count++;
    }
    if (count == 0)
        strings_free(&table.cells);
    else
        add_section(
            page,
            string_format("covered, but ran dynamic (%s): if these were dumped after the install, "
                          "their keys do not match on the device",
                          units_count(count, "call").text),
            &table);
}

static void add_apart(const Page *page, const DriftCall *calls, size_t count) {
    Table table = start(page, "lll", "operator|reason|dump");
    for (const DriftCall *call = calls; call < calls + count; call++) {
        table_cell(&table, "%s", call->source->call.type);
        table_cell(&table, "%s", call->details);
        table_cell(&table, "%s", call->source->paths[0]);
    }
    add_section(page, string_format("not drift (%s)", units_count(count, "call").text), &table);
}

static void add_unused(const Page *page, const Drift *drift) {
    Table table = start(page, "ll", "call|kernel");
    for (size_t i = 0; i < drift->unused.count; i++) {
        const BaselineEntry *kernel = drift->unused.items[i];
        Text call = {0};
        key_describe(kernel->key, &call);
        text_add(&call, strstr(kernel->key, "/d=1") ? " deterministic" : "");
        table_fact(&table, call.bytes, "%s", kernel->name);
        text_free(&call);
    }
    add_section(page, string_format("unused (%s)", units_count(drift->unused.count, "kernel").text),
                &table);
}

static void add_summary(const Page *page, const DriftVerdict *verdict) {
    const Drift *drift = verdict->drift;
    size_t covered = drift->counts[DRIFT_COVERED], missing = drift->counts[DRIFT_MISSING];
    text_format(page->text, "%s%s: ", page->markdown ? "## " : "",
                missing > 0 ? "drift" : "no drift");
    // Rounded down, so that it never says 100% while something is missing.
    text_format(page->text, "%zu of %s covered (%.1f%%%s), %zu missing, %s unused\n", covered,
                units_count(covered + missing, "call").text, floor(drift->coverage * 10) / 10,
                drift->weighed ? " by time" : "", missing,
                units_count(drift->unused.count, "kernel").text);
    text_format(page->text, "%sagainst the %s ", page->markdown ? "\n" : "", drift->baseline->kind);
    add_text(page, drift->baseline->path);
    if (verdict->least_coverage >= 0)
        text_format(page->text, "; %s the least coverage of %g%%",
                    drift->coverage >= verdict->least_coverage ? "meets" : "below",
                    verdict->least_coverage);
    if (drift->scan->problems.count > 0)
        text_format(page->text, "; %s could not be read",
                    units_count(drift->scan->problems.count, "dump").text);
    text_add(page->text, "\n");
}

void drift_write_prose(const DriftVerdict *verdict, bool markdown, Text *text) {
    const Drift *drift = verdict->drift;
    Page page = {text, markdown};
    size_t next = drift->counts[DRIFT_COVERED], apart = next + drift->counts[DRIFT_MISSING];
    add_summary(&page, verdict);
    for (; next < apart; next += drift->calls.items[next].group_size)
        add_group(&page, &drift->calls.items[next]);
    add_ran_dynamic(&page, drift);
    if (drift->counts[DRIFT_APART] > 0)
        add_apart(&page, &drift->calls.items[apart], drift->counts[DRIFT_APART]);
    if (drift->unused.count > 0)
        add_unused(&page, drift);
}
