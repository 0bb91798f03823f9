#include "cli/table.h"

#include <string.h>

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

static void print_row(const Table *table, char *const *cells, const int *widths, FILE *stream) {
    Text line = {0};
    for (size_t column = 0; table->alignment[column]; column++) {
        int gap = widths[column] - width_of(cells[column]);
        int before = table->alignment[column] == 'r' ? gap : 0;
        text_format(&line, "%*s%s%*s  ", before, "", cells[column], gap - before, "");
    }
    while (line.size > 0 && line.bytes[line.size - 1] == ' ')
        text_truncate(&line, line.size - 1);
    fprintf(stream, "%s\n", text_string(&line));
    text_free(&line);
}

void table_print(Table *table, FILE *stream) {
    size_t columns = strlen(table->alignment);
    int *widths = memory_allocate(columns, sizeof *widths);
    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % columns] = MAX(widths[i % columns], width_of(table->cells.items[i]));
    for (size_t first = 0; first + columns <= table->cells.count; first += columns)
        print_row(table, table->cells.items + first, widths, stream);
    free(widths);
    strings_free(&table->cells);
}
