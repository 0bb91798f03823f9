// Aligned columns for a terminal. Cells may hold users' text: it is made printable.
#pragma once

#include "base/text.h"

#include <stdio.h>

typedef struct {
    const char *alignment; // `l` or `r` for each column
    Strings cells;         // row after row
    int indent;
} Table;

// `headings` are separated by `|`; NULL for none.
Table table_start(const char *alignment, const char *headings);
void table_cell(Table *table, const char *format, ...) PRINTF_LIKE(2);
// A row of a table of two columns.
#define table_fact(table, name, ...) (table_cell(table, "%s", name), table_cell(table, __VA_ARGS__))
// These also free the table. In Markdown its first row is the headings.
void table_write(Table *table, Text *text);
void table_write_markdown(Table *table, Text *text);
void table_print(Table *table, FILE *stream);

// Adds any string so that it stays text in Markdown, a table's cell included.
void markdown_add_text(Text *text, const char *string);
