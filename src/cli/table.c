#include "cli/table.h"

#include <ctype.h>
#include <string.h>

// A wider cell pushes the rest of its row aside, instead of every row.
enum { WIDEST_COLUMN = 100 };

Table table_start(const char *alignment, const char *headings) {
    Table table = {alignment};
    if (headings)
        strings_split(&table.cells, headings, "|");
    return table;
}

void table_cell(Table *table, const char *format, ...) {
    Text raw = {0}, printable = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&raw, format, arguments);
    va_end(arguments);
    text_add_printable(&printable, text_string(&raw));
    strings_add(&table->cells, text_string(&printable));
    text_free(&printable);
    text_free(&raw);
}

// In characters, which is near enough to columns.
static int width_of(const char *cell) {
    int width = 0;
    for (; *cell; cell++)
        width += (*cell & 0xc0) != 0x80;
    return width;
}

static void add_spaces(Text *text, int count) {
    memset(text_reserve(text, (size_t)count), ' ', (size_t)count);
    text_truncate(text, text->size + (size_t)count);
}

static void write_row(const Table *table, char *const *cells, const int *widths, Text *text) {
    size_t start = text->size;
    add_spaces(text, table->indent);
    for (size_t column = 0; table->alignment[column]; column++) {
        int gap = MAX(widths[column] - width_of(cells[column]), 0);
        int before = table->alignment[column] == 'r' ? gap : 0;
        add_spaces(text, before);
        text_add(text, cells[column]);
        add_spaces(text, gap - before + 2);
    }
    while (text->size > start && text->bytes[text->size - 1] == ' ')
        text_truncate(text, text->size - 1);
    text_add(text, "\n");
}

void table_write(Table *table, Text *text) {
    size_t columns = strlen(table->alignment);
    int *widths = memory_allocate(columns, sizeof *widths);
    for (size_t i = 0; i < table->cells.count; i++) {
        int width = width_of(table->cells.items[i]);
        widths[i % columns] = MAX(widths[i % columns], width <= WIDEST_COLUMN ? width : 0);
    }
    for (size_t first = 0; first + columns <= table->cells.count; first += columns)
        write_row(table, table->cells.items + first, widths, text);
    free(widths);
    strings_free(&table->cells);
}

void table_print(Table *table, FILE *stream) {
    Text text = {0};
    table_write(table, &text);
    fputs(text_string(&text), stream);
    text_free(&text);
}

// Brackets, and underscores within a word, mean nothing by themselves and stay readable.
void markdown_add_text(Text *text, const char *string) {
    Text printable = {0};
    text_add_printable(&printable, string);
    for (const char *start = text_string(&printable), *at = start; *at; at++) {
        unsigned char before = at > start ? at[-1] : ' ', after = at[1];
        bool special = strchr("\\`*|~#$@", *at) ||
                       (*at == '_' && !(isalnum(before) && isalnum(after))) ||
                       (*at == '(' && before == ']') || (*at == ':' && after == '/');
        if (*at == '<' || *at == '&')
            text_add(text, *at == '<' ? "&lt;" : "&amp;");
        else
            text_format(text, "%s%c", special ? "\\" : "", *at);
    }
    text_free(&printable);
}

void table_write_markdown(Table *table, Text *text) {
    size_t columns = strlen(table->alignment);
    for (size_t i = 0; i < table->cells.count; i++) {
        text_add(text, "| ");
        markdown_add_text(text, table->cells.items[i]);
        text_add(text, (i + 1) % columns == 0 ? " |\n" : " ");
        for (size_t column = 0; i + 1 == columns && column < columns; column++)
            text_format(text, "|---%s%s", table->alignment[column] == 'r' ? ":" : "",
                        column + 1 == columns ? "|\n" : "");
    }
    strings_free(&table->cells);
}
