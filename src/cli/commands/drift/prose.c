#include "analysis/drift/key_prose.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/commands/drift/report.h"
#include "cli/table.h"

#include <assert.h>
#include <math.h>
#include <string.h>

// The bytes that an abridged page gives to each thing. Escaping can make a phrase 5 times as long.
enum { PHRASE_LARGEST = 300, SECTION_LARGEST = 6000, CAUSES_END = 38000, MOST_FAILURES = 8 };
static_assert(CAUSES_END + 4 * SECTION_LARGEST + 1000 < MARKDOWN_LARGEST,
              "the last cause, three more sections and the closing lines must fit");

typedef struct {
    Text *text;
    bool markdown;
    bool abridged; // to fit a comment; only Markdown is
} Page;

// Cuts between characters.
static char *clipped(const Page *page, const char *string) {
    size_t size = PHRASE_LARGEST;
    if (!page->abridged || strlen(string) <= size)
        return string_copy(string);
    while (size > 0 && (string[size] & 0xc0) == 0x80)
        size--;
    return string_format("%.*s...", (int)size, string);
}

static void add_text(const Page *page, const char *string) {
    char *phrase = clipped(page, string);
    (page->markdown ? markdown_add_text : text_add_printable)(page->text, phrase);
    free(phrase);
}

// Takes the table, and adds the rows that end before the page has `end` bytes.
static void add_abridged(const Page *page, Table *table, size_t end) {
    size_t columns = strlen(table->alignment), rows = table->cells.count / columns - 1;
    for (size_t i = 0; i < table->cells.count; i++) {
        char *cell = clipped(page, table->cells.items[i]);
        free(table->cells.items[i]);
        table->cells.items[i] = cell;
    }

    Text *text = page->text;
    table_write_markdown(table, text);
    size_t size = text->size, dropped = 0;
    for (; size > end && dropped < rows; dropped++) {
        size--;
        while (text->bytes[size - 1] != '\n')
            size--;
    }
    text_truncate(text, size);
    if (dropped > 0)
        text_format(text, "\nand %zu more\n", dropped);
}

// Takes the title and the table.
static void add_section(const Page *page, char *title, Table *table) {
    size_t start = page->text->size;
    text_add(page->text, page->markdown ? "\n### " : "\n");
    add_text(page, title);
    text_add(page->text, page->markdown ? "\n\n" : "\n");
    if (page->abridged)
        add_abridged(page, table, start + SECTION_LARGEST);
    else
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

static void add_missing(const Page *page, const Drift *drift) {
    size_t next = drift->counts[DRIFT_COVERED], end = next + drift->counts[DRIFT_MISSING];
    for (; next < end; next += drift->calls.items[next].group_size) {
        if (page->abridged && page->text->size > CAUSES_END) {
            text_format(page->text, "\n### missing: other causes (%s)\n",
                        units_count(end - next, "call").text);
            return;
        }
        add_group(page, &drift->calls.items[next]);
    }
}

// Before the install every call ran dynamic, so a list would only be noise.
static void mention_ran_dynamic(const Page *page, const Drift *drift) {
    text_format(page->text,
                "\ncovered, but ran dynamic (%s): for dumps taken after the install, "
                "--require-hits lists them and fails\n",
                units_count(drift->ran_dynamic_count, "call").text);
}

static void add_ran_dynamic(const Page *page, const Drift *drift) {
    Table table = start(page, "ll", "call|dump");
    for (size_t i = 0; i < drift->counts[DRIFT_COVERED]; i++) {
        const ScanCall *source = drift->calls.items[i].source;
        if (!drift->calls.items[i].ran_dynamic)
            continue;
        Text call = {0};
        drift_describe(&drift->calls.items[i], &call);
        table_fact(&table, call.bytes, "%s", source->paths[0]);
        text_free(&call);
    }
    add_section(page,
                string_format("covered, but ran dynamic (%s): their keys did not match at run time",
                              units_count(drift->ran_dynamic_count, "call").text),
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

static const char *headline(const DriftVerdict *verdict) {
    if (verdict->drift->counts[DRIFT_MISSING] > verdict->drift->cold_count)
        return "drift";
    return verdict->passed ? "no drift" : "failed";
}

static void add_summary(const Page *page, const DriftVerdict *verdict) {
    const Drift *drift = verdict->drift;
    size_t covered = drift->counts[DRIFT_COVERED], missing = drift->counts[DRIFT_MISSING];
    text_format(page->text, "%s%s: ", page->markdown ? "## " : "", headline(verdict));
    // Rounded down, so that it never says 100% while something is missing.
    text_format(page->text, "%zu of %s covered (%.1f%%%s), %zu missing, %s unused\n", covered,
                units_count(covered + missing, "call").text, floor(drift->coverage * 10) / 10,
                drift->weighed ? " by time" : "", missing,
                units_count(drift->unused.count, "kernel").text);
    text_add(page->text, page->markdown ? "\nagainst " : "against ");
    add_text(page, drift->baseline->description);
    if (verdict->least_coverage >= 0)
        text_format(page->text, "; %s the least coverage of %g%%",
                    drift->coverage >= verdict->least_coverage ? "meets" : "below",
                    verdict->least_coverage);
    if (drift->scan->problems.count > 0)
        text_format(page->text, "; %s could not be read",
                    units_count(drift->scan->problems.count, "dump").text);
    text_add(page->text, "\n");
}

static void add_failures(const Page *page, const Strings *failures) {
    size_t shown = page->abridged ? MIN(failures->count, MOST_FAILURES) : failures->count;
    for (size_t i = 0; i < shown; i++) {
        text_add(page->text, page->markdown ? "\n**failed:** " : "failed: ");
        add_text(page, failures->items[i]);
        text_add(page->text, "\n");
    }
}

static void write_page(const Page *page, const DriftVerdict *verdict) {
    const Drift *drift = verdict->drift;
    if (!drift) {
        text_format(page->text, "%sdrift could not be checked\n", page->markdown ? "## " : "");
        add_failures(page, &verdict->failures);
        return;
    }

    add_summary(page, verdict);
    add_failures(page, &verdict->failures);
    add_missing(page, drift);
    if (drift->ran_dynamic_count > 0)
        (verdict->requires_hits ? add_ran_dynamic : mention_ran_dynamic)(page, drift);
    size_t apart = drift->counts[DRIFT_APART];
    if (apart > 0)
        add_apart(page, &drift->calls.items[drift->calls.count - apart], apart);
    if (drift->unused.count > 0)
        add_unused(page, drift);
}

void drift_write_prose(const DriftVerdict *verdict, bool markdown, Text *text) {
    assert(text->size == 0);
    write_page(&(Page){text, markdown}, verdict);
    if (!markdown || text->size < MARKDOWN_LARGEST)
        return;

    text_truncate(text, 0);
    write_page(&(Page){text, markdown, .abridged = true}, verdict);
    text_add(text, "\nThis is abridged to fit a comment. The other formats list everything.\n");
    assert(text->size < MARKDOWN_LARGEST);
}
